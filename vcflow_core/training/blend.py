"""Fitting the blend of the trained decoder's blurry video with the linear path's."""

import numpy as np
import torch
from torch import Tensor

from vcflow_core.model.decoder import Decoder
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.support.progress import log
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.ridge import Ridge, mixture, project, reader

PENALTY = 1.0  # times the mean eigenvalue
BATCH = 16


@torch.no_grad()
def fit_blend(decoder: Decoder, cohort: Cohort) -> None:
    """The regression on the training clips, then its share by least squares on the validation's."""
    assert decoder.linear
    assert decoder.blend
    standard, bold = decoder.standard["latents"], reader(cohort.per_sample["bold"])
    latents = reader(cohort.per_clip["latents"], standard.mean.cpu(), standard.spread.cpu())
    axes = decoder.linear.axes.cpu()

    rows, places = cohort.samples.of(cohort.training)
    codes, clips = project(bold, rows, axes), cohort.training[places]
    ridge = Ridge(codes)
    shares = ridge.shares(ridge.centre + torch.eye(codes.shape[1]), PENALTY)
    coefficients = mixture(shares, latents, clips)

    def network(samples: np.ndarray) -> Tensor:
        inputs = (
            torch.tensor(cohort.per_sample[n][samples], device=device()) for n in ("bold", "tokens")
        )
        with gpu_precision():
            found = decoder.eval().explicit(decoder.features(*(each.float() for each in inputs)))
        return found["motion"].flatten(1).float().cpu()

    rows, places = cohort.samples.of(cohort.validation)
    agreement = distance = 0.0
    for some in np.array_split(np.arange(len(rows)), -(-len(rows) // BATCH)):
        start = network(rows[some])
        towards = (bold(rows[some]) @ axes - ridge.centre) @ coefficients - start
        agreement += float((towards * (latents(cohort.validation[places[some]]) - start)).sum())
        distance += float(towards.square().sum())
    share = np.clip(agreement / max(distance, 1e-12), 0, 1)
    decoder.blend.load_state_dict(
        {"centre": ridge.centre, "coefficients": coefficients, "share": torch.tensor(share)}
    )
    log.info("the linear path gives %.0f%% of the blurry video", 100 * share)
