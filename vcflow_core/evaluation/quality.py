"""Maps of one subject's coverage, repeat reliability and agreement with the others."""

from collections.abc import Sequence

import numpy as np

from vcflow_core.datasets.samples import Samples, StoredRun
from vcflow_core.fmri.atlas import columns_of
from vcflow_core.support.areas import VISUAL_AREAS

MAPS = ("coverage", "repeat_reliability", "agreement_with_others")
Sums = dict[int, np.ndarray]  # of the responses (V,) to each clip


def response_sums(samples: Samples, runs: Sequence[StoredRun]) -> Sums:
    """For the clips that the study shows more than once."""
    sums: Sums = {}
    for run in runs:
        for clip, response in zip(run.clips.tolist(), samples.bold[run.samples], strict=True):
            if samples.showings[clip] > 1:
                sums[clip] = sums.get(clip, 0) + response
    return sums


def quality_maps(
    samples: Samples, runs: Sequence[StoredRun], everyones: Sums
) -> dict[str, np.ndarray]:
    """A value (V,) for each vertex, from one subject's runs. A map needs a reference."""
    own, alive = response_sums(samples, runs), []
    moments = np.zeros((2, 3, samples.bold.shape[1]))
    for run in (run for run in runs if len(run.clips)):
        bold = samples.bold[run.samples]
        alive.append(bold.any(axis=0))
        shared = np.isin(run.clips, list(own))
        if shared.any():
            ours, all_of = (np.stack([s[c] for c in run.clips[shared]]) for s in (own, everyones))
            moments += [_moments(bold[shared], r) for r in (ours - bold[shared], all_of - ours)]
    maps = {"coverage": np.mean(alive, axis=0)}
    for name, (product, power, their_power) in zip(MAPS[1:], moments, strict=True):
        if their_power.any():
            maps[name] = product / np.sqrt(power * their_power).clip(min=1e-12)
    return maps


def _moments(bold: np.ndarray, reference: np.ndarray) -> list[np.ndarray]:
    """The sums (V,) that make a correlation of z-scores, over the rows that have a reference."""
    bold = bold * reference.any(axis=1, keepdims=True)
    pairs = (bold, reference), (bold, bold), (reference, reference)
    return [np.einsum("nv,nv->v", a, b) for a, b in pairs]


def by_area(values: np.ndarray) -> dict[str, float]:
    return {area: round(float(values[columns_of([area])].mean()), 4) for area in VISUAL_AREAS}
