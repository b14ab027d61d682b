"""The training subjects' mean code for each clip, to which a new person can be aligned."""

from collections import Counter

import numpy as np
import torch

from vcflow_core.model.linear import LinearPath
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.ridge import project, reader


def template(linear: LinearPath, cohort: Cohort) -> dict[str, np.ndarray]:
    """Codes (clips, R) by the file's name, where that is its alone. NaN for a clip nobody saw."""
    samples = cohort.samples
    rows, places = samples.of(samples.seen)
    codes = project(reader(cohort.per_sample["bold"]), rows, linear.axes.cpu())
    clips, count = torch.tensor(samples.seen[places]), len(samples.video)
    means = torch.zeros(count, codes.shape[1]).index_add(0, clips, codes)
    means /= clips.bincount(minlength=count)[:, None]
    names = [file["name"] for file in samples.files]
    parts, uses = means.split([file["clips"] for file in samples.files]), Counter(names)
    return {name: part.numpy() for name, part in zip(names, parts, strict=True) if uses[name] == 1}
