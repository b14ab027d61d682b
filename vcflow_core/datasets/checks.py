"""Everything that can be found wrong with the runs before a long job starts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from vcflow_core.datasets.events import Presentations, films_across_runs, presentations
from vcflow_core.datasets.run import Run
from vcflow_core.datasets.viewings import Shown, Viewing, split_runs
from vcflow_core.errors import UserError, refuse
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.formats.readers import count_maps, scan_length
from vcflow_core.fmri.timing import check_span, covered
from vcflow_core.settings import Fmri
from vcflow_core.support.contents import Contents
from vcflow_core.support.excluded import check_loss
from vcflow_core.support.progress import track

SAME_MOMENT_SECONDS = 0.5  # by which two rows of one scan may overlap, as logged times do


@dataclass(frozen=True)
class Opened:
    shown: Presentations
    covered: np.ndarray  # bool (n,), the showings whose responses lie within the scan
    cause: str  # why the others' do not


def check_runs(
    runs: Sequence[Run], fmri: Sequence[Fmri], share: float, contents: Contents, known: list[str]
) -> list[list[Shown]]:
    """The files that each run shows. Refuses with all problems at once, the `known` ones first.

    `fmri` has each variant's settings, the main ones first, and `share` is `holdout.share`.
    """
    problems: dict[str, str] = {}  # each with the first row that has it
    opened = {run: _open(run, fmri, problems) for run in track(runs, "checking the runs")}
    good = {run: each for run, each in opened.items() if each}
    ids = contents.ids(
        {path for run, each in good.items() for path in (run.bold, *each.shown.files)}
    )
    shown = [_files_shown(each.shown, ids) for each in good.values()]
    viewings = split_runs(list(good), shown, share)
    refuse(
        [
            *known,
            *problems.values(),
            *films_across_runs(list(good)),
            *_shared_scans(good, ids),
            *_heavy_losses(viewings, good),
            *_name_clashes(viewings),
        ]
    )
    return shown


def _open(run: Run, variants: Sequence[Fmri], problems: dict[str, str]) -> Opened | None:
    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except UserError as error:
            problems.setdefault(str(error), f"{run.origin}: {error}")

    shown = None
    with noting():
        shown = presentations(run)
    with noting():
        if run.betas:
            return _open_betas(run, shown)
        volumes, tr, shift = scan_length(run.bold, run.tr, run.surfaces)
        for columns in {tuple(fmri.confounds) for fmri in variants} if run.confounds else ():
            read_confounds(Path(str(run.confounds)), columns, volumes)
        if shown:
            timing = volumes, tr, shown.times + shift, variants[0].lag_seconds
            return Opened(shown, covered(*timing), _why_not_covered(run, *timing))
    return None


def _open_betas(run: Run, shown: Presentations | None) -> Opened | None:
    maps = count_maps(run.bold, run.surfaces)
    if shown and maps != shown.row_count:
        raise UserError(
            f"{run.bold}: has {maps} maps, and {run.events} has {shown.row_count} rows. Give one "
            "row for each map, in order, with `n/a` for a map that shows nothing."
        )
    return Opened(shown, np.ones(len(shown.rows), bool), "") if shown else None


def _why_not_covered(run: Run, volumes: int, tr: float, times: np.ndarray, lag: float) -> str:
    try:
        check_span(str(run.bold), volumes, tr, times, lag)
    except UserError as error:
        return f"{run.origin}: {error}"
    return ""


def _files_shown(shown: Presentations, ids: dict[Path, str]) -> list[Shown]:
    numbers = defaultdict(list)
    for file, number in zip(shown.files, shown.numbers.tolist(), strict=True):
        numbers[file].append(number)
    return [Shown(file, ids[file], frozenset(own)) for file, own in numbers.items()]


def _shared_scans(opened: dict[Run, Opened], ids: dict[Path, str]) -> Iterator[str]:
    """One scan, under any names, is one person's, and each of its moments is in one row."""
    by_scan = defaultdict(list)
    for run in opened:
        by_scan[ids[run.bold]].append(run)
    for first, run in (pair for rows in by_scan.values() for pair in combinations(rows, 2)):
        if run.subject != first.subject and run.bold != first.bold:
            yield (
                f"{run.origin}: {run.bold} is the same scan as {first.bold}, which is "
                f"{first.subject}'s ({first.origin}). Keep one of the two rows."
            )
        elif run.subject == first.subject and _at_once(
            opened[first].shown, opened[run].shown, run.betas
        ):
            yield (
                f"{run.origin}: takes the same volumes of {run.bold} as {first.origin} does of "
                f"{first.bold}. Correct an `onset` or a `bold`, or delete one row."
            )


def _at_once(ours: Presentations, theirs: Presentations, betas: bool) -> bool:
    if betas:
        return bool(np.isin(ours.rows, theirs.rows).any())
    starts = np.maximum.outer(ours.times[:, 0], theirs.times[:, 0])
    stops = np.minimum.outer(ours.times[:, 1], theirs.times[:, 1])
    return bool((stops - starts > SAME_MOMENT_SECONDS).any())


def _heavy_losses(viewings: Sequence[Viewing], opened: dict[Run, Opened]) -> Iterator[str]:
    """The losses that are known without reading data: short scans, and copies of test files."""
    by_person = defaultdict(list)
    tested: dict[tuple[str, int], Viewing] = {}
    for viewing in viewings:
        shown = opened[viewing.run].shown
        chosen, clips = viewing.select(shown.files, shown.numbers)
        by_person[viewing.run.subject, viewing.split].append((viewing, chosen, clips))
        tested |= dict.fromkeys(clips if viewing.split == "test" else (), viewing)
    for (subject, split), own in by_person.items():
        wanted, usable, causes = set(), set(), []
        whole_runs = {clip for viewing, _, _ in own for clip in opened[viewing.run].shown.clips}
        for viewing, chosen, clips in own:
            leaked = [clip for clip in clips if clip in tested and split != "test"]
            within = zip(clips, opened[viewing.run].covered[chosen], strict=True)
            wanted |= set(clips)
            usable |= {clip for clip, ok in within if ok} - set(leaked)
            causes += [opened[viewing.run].cause]
            causes += [_leak(viewing, tested[clip], clip[0]) for clip in leaked[:1]]
        try:
            check_loss(subject, len(whole_runs), len(wanted - usable), filter(None, causes))
        except UserError as error:
            yield str(error)


def _leak(trained: Viewing, tested: Viewing, file: str) -> str:
    ours, theirs = (next(s.path for s in v.shown if s.id == file) for v in (trained, tested))
    return (
        f"{tested.run.origin}: the test stimulus {theirs} is also trained on, as {ours} "
        f"({trained.run.origin}). Keep it out of one of the two splits."
    )


def _name_clashes(viewings: Sequence[Viewing]) -> Iterator[str]:
    named: dict[tuple[str, str], Shown] = {}
    for viewing in (viewing for viewing in viewings if viewing.split == "test"):
        for file in viewing.shown:
            other = named.setdefault((viewing.run.subject, file.path.stem.casefold()), file)
            if other.id != file.id:
                yield (
                    f"{viewing.run.origin}: the test stimuli {file.path} and {other.path} would "
                    f"share the results folder {file.path.stem}. Rename one."
                )
