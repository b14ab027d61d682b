"""Predicts the test clips by ridge regression, by the nearest training clip, and by the mean."""

from pathlib import Path

import numpy as np
import torch

from vcflow_core.datasets.samples import Samples
from vcflow_core.evaluation.baselines import Ridge, mean_frame, nearest
from vcflow_core.settings import Validation
from vcflow_core.store import Rows, writing
from vcflow_core.training.split import split_clips
from vcflow_core.training.statistics import target_statistics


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
    (trained, trained_clips), (checked, checked_clips) = (
        map(torch.from_numpy, seen.responses(part)) for part in (training, held_out)
    )
    new = torch.from_numpy(unseen.averages(0))
    closest, ridge = nearest(new, trained, trained_clips), Ridge(trained, trained_clips)

    with writing(out) as store:
        for name, target in (("embedding", Rows(clip, "last")), ("latents", Rows(vae, "latents"))):
            mean, spread = target_statistics(target, training).values()
            known, wanted = (
                torch.from_numpy(target[part]).float().sub_(mean).div_(spread).flatten(1)
                for part in (training, held_out)
            )
            penalty = ridge.tune(checked, wanted[checked_clips], known)
            store.attrs[f"{name}_penalty"] = penalty
            for method, weights in (("ridge", ridge.weights(new, penalty)), ("nearest", closest)):
                found = (weights @ known).unflatten(1, mean.shape)
                found = found * spread + mean if name == "latents" else found
                store.append(**{f"{method}_{name}": found.numpy().astype(np.float16)})
        store.append(mean_frame=mean_frame(Rows(clips, "frames"), training)[None])
        store.attrs["rows"] = unseen.seen.tolist()
