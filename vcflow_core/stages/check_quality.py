"""Checks a subject's scans against their own repeats and against the other subjects'."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.datasets.samples import Samples
from vcflow_core.evaluation.figures import draw_quality
from vcflow_core.fmri.shelf import read_run, run_stores
from vcflow_core.fmri.synchrony import Sums, VertexCorrelation, by_area, synchrony
from vcflow_core.support.files import write_json
from vcflow_core.support.progress import log, track

Showing = tuple[dict[str, Any], np.ndarray]  # a run of a samples store, and its responses


def _showings(stores: Sequence[Samples], stimulus: str) -> Iterator[Showing]:
    for samples in stores:
        start, bold = 0, samples.bold
        for run in samples.runs:
            if run["stimulus"] == stimulus:
                yield run, bold[start : start + len(run["clips"])]
            start += len(run["clips"])


def _sums(stores: Sequence[Samples], stimulus: str) -> Sums:
    sums = Sums()
    for run, bold in _showings(stores, stimulus):
        sums.add(run["clips"], bold)
    return sums


def run(
    zscored: list[Path],
    samples: list[Path],
    out: Path,
    figure: Path,
    simulated: bool,
    lag_seconds: float,
    others: Sequence[Path] = (),
) -> None:
    ours, rest = ([Samples([path]) for path in paths] for paths in (samples, others))
    stimuli = {run["stimulus"] for each in ours for run in each.runs}
    scans = {scan: store for index in zscored for scan, store in run_stores(index).items()}
    reliability, agreement, alive, runs = VertexCorrelation(), VertexCorrelation(), [], []
    for stimulus in track(sorted(stimuli), "comparing"):
        own, theirs = _sums(ours, stimulus), _sums(rest, stimulus)
        for showing, bold in _showings(ours, stimulus):
            repeats, people = own.rows(showing["clips"]) - bold, theirs.rows(showing["clips"])
            reliability.add(bold, repeats)
            agreement.add(bold, people)
            scan = read_run(scans[showing["bold"]])
            alive.append(scan.data.any(axis=0))
            found = synchrony(scan, np.array(showing["times"]), repeats + people, lag_seconds)
            runs.append({"bold": scan.path, "stimulus": stimulus, **found})

    for row in (row for row in runs if row["out_of_sync"]):
        log.warning(
            "warning: %s is out of sync: it agrees best with the other showings of %s at a lag of "
            "%g s, not %g s. Correct its `onset`, or leave it out.",
            *(row["bold"], row["stimulus"], row["best_lag_seconds"], lag_seconds),
        )
    maps = {
        "coverage": np.mean(alive, axis=0),
        "repeat_reliability": reliability.value(),
        "agreement_with_others": agreement.value(),
    }
    draw_quality(figure, maps, runs, lag_seconds, simulated)
    areas = {name: None if values is None else by_area(values) for name, values in maps.items()}
    write_json(out, {"simulated": simulated, "lag_seconds": lag_seconds, **areas, "runs": runs})
