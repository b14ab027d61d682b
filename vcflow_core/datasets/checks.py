"""Everything that can be found wrong with the runs before a long job starts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from vcflow_core.datasets.events import presentations
from vcflow_core.datasets.run import Run
from vcflow_core.errors import UserError
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.formats.readers import open_scan
from vcflow_core.fmri.timing import check_span
from vcflow_core.settings import Fmri
from vcflow_core.support.progress import track

Shown = dict[tuple[Path, bool], list[Run]]  # by file, and whether it was shown as a test


def check_runs(runs: Sequence[Run], fmri: Sequence[Fmri]) -> list[str]:
    """Each problem once, with the first row that has it. `fmri` has each variant's settings."""
    problems: dict[str, str] = {}
    shown: Shown = defaultdict(list)
    for run in track(runs, "checking the runs"):
        for problem in _check_run(run, fmri, shown):
            problems.setdefault(problem, f"{run.origin}: {problem}")
    return [*problems.values(), *_leaks(shown), *_copies(shown), *_name_clashes(shown)]


def _check_run(run: Run, variants: Sequence[Fmri], shown: Shown) -> Iterator[str]:
    times = scan = None
    try:
        seen = presentations(run)
        times = seen.times
        for file in dict.fromkeys(seen.files):
            shown[file, run.split == "test"].append(run)
    except UserError as error:
        yield str(error)
    try:
        scan, tr = open_scan(run.bold, run.tr, run.surfaces)
    except UserError as error:
        yield str(error)
    if scan is None:
        return
    for lag in {fmri.lag_seconds for fmri in variants} if times is not None else ():
        try:
            check_span(str(run.bold), scan.volumes, tr, np.asarray(times), lag)
        except UserError as error:
            yield str(error)
    for columns in {tuple(fmri.confounds) for fmri in variants}:
        try:
            if run.confounds:
                read_confounds(run.confounds, columns, scan.volumes)
        except UserError as error:
            yield str(error)


@cache
def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _leaks(shown: Shown) -> Iterator[str]:
    trained_by_size = defaultdict(list)
    for file, tested in shown:
        if not tested:
            trained_by_size[file.stat().st_size].append(file)
    for file in (file for file, tested in shown if tested):
        for other in trained_by_size[file.stat().st_size]:
            if _digest(file) == _digest(other):
                same = (
                    "is also trained on"
                    if file == other
                    else f"is the same as {other}, which is trained on"
                )
                yield (
                    f"{shown[file, True][0].origin}: the test stimulus {file} {same} "
                    f"({shown[other, False][0].origin}). Keep it out of one of the two splits."
                )
                break


def _copies(shown: Shown) -> Iterator[str]:
    """With a copy of a film for each person, one's validation clips are another's training."""
    named: dict[tuple[str, int], Path] = {}
    for file in (
        file for file, tested in shown if not tested and not shown[file, tested][0].events
    ):
        other = named.setdefault((file.name, file.stat().st_size), file)
        if other != file and _digest(other) == _digest(file):
            origin = shown[file, False][0].origin
            yield f"{origin}: {file} is a copy of {other}. Name one in all rows."


def _name_clashes(shown: Shown) -> Iterator[str]:
    named: dict[tuple[str, str], Path] = {}
    for (file, tested), runs in shown.items():
        for run in runs if tested else ():
            if (other := named.setdefault((run.subject, file.stem.lower()), file)) != file:
                yield (
                    f"{run.origin}: the test stimuli {file} and {other} would share the results "
                    f"folder {file.stem}. Rename one, or name the same file if they are repeats."
                )
                break
