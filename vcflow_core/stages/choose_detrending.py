"""Chooses the order of detrending under which held-out training clips are decoded best.

A polynomial removes the scanner's drift, but also whatever changes slowly in the film.
"""

from pathlib import Path

import torch

from vcflow_core.datasets.samples import SELECTION, Samples, TrainingSet
from vcflow_core.linear.path import TARGET_COMPONENTS
from vcflow_core.linear.ridge import main_axes, project, reader, validation_errors
from vcflow_core.linear.statistics import target_statistics
from vcflow_core.support.files import atomic, read_json, write_json
from vcflow_core.support.progress import log
from vcflow_core.support.store import Rows

COMPONENTS = 256
LEAST_GAIN = 0.01  # of the explained variance, by which a lower order must win


def run(samples: list[Path], selection: Path, clip: list[Path], out: Path, highest: int) -> None:
    learnt = TrainingSet(samples, selection)
    rows, places = learnt.of(learnt.seen)
    tokens = learnt.targets(clip, "last")
    read = reader(tokens, **target_statistics(tokens, learnt.seen))
    targets = project(read, learnt.seen, main_axes(read, learnt.seen, TARGET_COMPONENTS))[places]
    axes = main_axes(reader(learnt.bold), rows, COMPONENTS)

    def explained(bold: Rows) -> float:
        errors, _ = validation_errors(
            project(reader(bold), rows, axes), targets, torch.tensor(places)
        )
        return float(1 - errors.min() / targets.square().sum().clamp(min=1e-12))

    at_highest = explained(learnt.bold)
    lower = {k: explained(Samples(samples, detrend_order=k).bold) for k in range(min(highest, 3))}
    best = max(lower, key=lower.__getitem__)
    order = best if lower[best] > at_highest + LEAST_GAIN * abs(at_highest) else None
    log.info("explained variance by order: %s", lower | {highest: at_highest})
    with atomic(out) as folder:
        write_json(folder / SELECTION, read_json(selection / SELECTION) | {"detrend_order": order})
