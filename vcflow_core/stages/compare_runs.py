"""Compares every run of the study with its repeats and with other people's runs."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import Samples, StoredRun
from vcflow_core.datasets.verdicts import verdicts
from vcflow_core.errors import refuse
from vcflow_core.evaluation.quality import quality_maps, response_sums
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.progress import track


def run(samples: list[Path], out: Path, lag_seconds: float, scans: list[list[str]]) -> None:
    """A folder for each subject gets its runs' verdicts, and its maps. `scans` is for messages."""
    every = Samples(samples)
    _refuse_copies(every, scans)
    judged, everyones = verdicts(every, lag_seconds), response_sums(every, every.runs)
    runs_of: dict[str, list[StoredRun]] = defaultdict(list)
    for stored in every.runs:
        runs_of[every.subjects[stored.subject]].append(stored)
    with atomic(out) as folder:
        for subject in track(list(runs_of), "comparing"):
            (folder / subject).mkdir()
            own = runs_of[subject]
            write_json(folder / subject / "runs.json", [asdict(judged[stored]) for stored in own])
            for name, values in quality_maps(every, own, everyones).items():
                np.save(folder / subject / name, values)


def _refuse_copies(samples: Samples, scans: list[list[str]]) -> None:
    """Planning has compared the files' bytes. This finds the same data saved in another way."""
    first: dict[str, StoredRun] = {}
    pairs = [(first.setdefault(samples.about(run)["digest"], run), run) for run in samples.runs]
    refuse(
        f"{scans[b.subject][b.number]}: holds the same data as {scans[a.subject][a.number]}, "
        f"which is {samples.subjects[a.subject]}'s. Keep one of the two rows."
        for a, b in pairs
        if samples.subjects[a.subject] != samples.subjects[b.subject]
    )
