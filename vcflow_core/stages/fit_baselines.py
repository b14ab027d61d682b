"""Predicts the test clips by ridge regression, by the nearest training clip, and by the mean."""

from pathlib import Path

import numpy as np
import torch

from vcflow_core.datasets.samples import Samples
from vcflow_core.evaluation.baselines import by_clip, mean_frame, nearest
from vcflow_core.settings import Validation
from vcflow_core.support.store import Rows, writing
from vcflow_core.training.linear import TARGET_COMPONENTS, fit_window, reduced
from vcflow_core.training.ridge import (
    Ridge,
    best_penalty,
    blocks,
    main_axes,
    mixture,
    project,
    reader,
)
from vcflow_core.training.split import split_clips
from vcflow_core.training.statistics import target_statistics

COMPONENTS = 2048  # of the responses; with no more samples than that, the ridge is exact
WINDOW_COMPONENTS = 512


def run(
    samples: list[Path],
    test: Path,
    clips: list[Path],
    clip: list[Path],
    vae: list[Path],
    out: Path,
    validation: Validation,
) -> None:
    seen, unseen = Samples(samples), Samples([test])
    training, held_out = split_clips(seen.video, seen.seen, validation)
    targets = {"embedding": Rows(clip, "last"), "latents": Rows(vae, "latents")}
    window = torch.ones(1)
    if seen.window.shape[1] > 1:
        window = fit_window(reduced(seen, targets["embedding"], training, WINDOW_COMPONENTS, 0))

    def weighed(rows: np.ndarray) -> torch.Tensor:
        return window @ torch.from_numpy(seen.window[rows])

    (rows, places), (checked_rows, checked_places) = seen.of(training), seen.of(held_out)
    axes, trained = main_axes(weighed, rows, COMPONENTS), torch.from_numpy(places)
    ridge, checked = Ridge(project(weighed, rows, axes)), project(weighed, checked_rows, axes)
    averages = (each.mean(axis=0) for each in unseen.repeats_of(0, unseen.seen))
    new = torch.stack([window @ torch.from_numpy(each) for each in averages]) @ axes
    closest = training[nearest(new, ridge.inputs, trained).numpy()]

    with writing(out) as store:
        for name, target in targets.items():
            mean, spread = target_statistics(target, training).values()
            read = reader(target, mean, spread)
            main = main_axes(read, training, TARGET_COMPONENTS)
            known, wanted = project(read, training, main), project(read, held_out, main)
            penalty = best_penalty(ridge.errors(known[places], checked, wanted[checked_places]))
            store.attrs[f"{name}_penalty"] = penalty
            for some in blocks(np.arange(len(new))):
                shares = by_clip(ridge.shares(new[some], penalty).T, trained).T
                found = {"ridge": mixture(shares, read, training), "nearest": read(closest[some])}
                for method, flat in found.items():
                    values = flat.unflatten(1, mean.shape)
                    values = values * spread + mean if name == "latents" else values
                    store.append(**{f"{method}_{name}": values.half().numpy()})
        store.append(mean_frame=mean_frame(Rows(clips, "frames"), training)[None])
        store.attrs["rows"] = unseen.seen.tolist()
