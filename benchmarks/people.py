"""Studies of many people, against release 0.1.0: planning, quality control, and the disk."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import RANDOM, distinct_copy, write_grey, write_narrow
from benchmarks.measure import Bench, Row, first_release, timed, workflow
from vcflow_core.fmri.export import write_dtseries
from vcflow_core.wiring.pipeline import size_of

RUNS = ("--config", "runs=runs.tsv")
CLIPS = 100  # of each film


def _study(folder: Path, people: int, films: int, whole: bool) -> Path:
    """Everyone sees every film, and the last is for testing."""
    folder.mkdir()
    write_grey(folder / "grey.mp4", 2 * CLIPS, 1)
    write_narrow(folder / "narrow.nii", CLIPS + 5, 2)
    rows = ["subject\tsplit\tstimulus\tbold"]
    for film in range(films):
        distinct_copy(folder / "grey.mp4", folder / f"{film}.mp4")
        signal = RANDOM.standard_normal((CLIPS + 5, 8921), np.float32)
        for person in range(people):
            bold = folder / f"{person}_{film}.dtseries.nii"
            if whole:
                write_dtseries(bold, signal + RANDOM.standard_normal(signal.shape, np.float32), 2)
            else:
                distinct_copy(folder / "narrow.nii", bold)
            split = "train" if film < films - 1 else "test"
            rows.append(f"p{person}\t{split}\t{film}.mp4\t{bold.name}")
    (folder / "runs.tsv").write_text("\n".join(rows))
    return folder


def planning(bench: Bench) -> Iterator[Row]:
    people, old = bench.count(184), partial(workflow, snakefile=first_release(bench.folder))
    folder, quiet = _study(bench.folder / "study", people, 4, False), ("--dry-run", "--quiet")
    theirs, _ = timed(old, folder, *quiet, *RUNS)
    for folds in ("null", "5"):
        ours, _ = timed(workflow, folder, *quiet, *RUNS, f"folds={folds}")
        yield Row(f"planning {people} people, with folds: {folds}", ours, "0.1.0", theirs)


def quality(bench: Bench) -> Iterator[Row]:
    old = partial(workflow, snakefile=first_release(bench.folder))
    for people in sorted({bench.count(6), bench.count(24)}):
        targets = [f"results/p{person}/quality.json" for person in range(people)]
        folders = [_study(bench.folder / f"{n}{people}", people, 2, True) for n in "ab"]
        ours, _ = timed(workflow, folders[0], *targets, *RUNS)
        theirs, _ = timed(old, folders[1], *targets, *RUNS)
        yield Row(f"scans to quality control, {people} people", ours, "0.1.0", theirs)
    # The links to the stores are not counted.
    ours_mb = sum(map(size_of, folders[0].glob("work/fmri/*/made"))) / 1e6
    yield Row("work/fmri, in MB", ours_mb, "0.1.0", size_of(folders[1] / "work/fmri") / 1e6)
