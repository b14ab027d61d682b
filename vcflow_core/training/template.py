"""The training subjects' mean code for each clip, to which a new person can be aligned."""

import numpy as np
import torch

from vcflow_core.model.linear import LinearPath
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.ridge import project, reader


def template_key(stem: str, size: int) -> str:
    """The same for a copy of a file in any folder, and not for another file of that name."""
    return f"{stem}/{size}"


def template(linear: LinearPath, cohort: Cohort) -> dict[str, np.ndarray]:
    """Codes (clips, R) for each file, under its `template_key`. NaN for a clip that nobody saw."""
    samples = cohort.samples
    rows, places = samples.of(samples.seen)
    codes = project(reader(cohort.per_sample["bold"]), rows, linear.axes.cpu())
    clips, count = torch.tensor(samples.seen[places]), len(samples.video)
    means = torch.zeros(count, codes.shape[1]).index_add(0, clips, codes)
    means /= clips.bincount(minlength=count)[:, None]
    parts = means.split([file["clips"] for file in samples.files])
    return {
        template_key(file["name"], file["bytes"]): part.numpy()
        for file, part in zip(samples.files, parts, strict=True)
    }
