"""The blend of the decoder's blurry video with a ridge regression on the linear path's code."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.linear.ridge import Read, Ridge
from vcflow_core.support.chunks import chunks

PENALTY = 1.0  # times the mean eigenvalue
BATCH = 16


class Blend(nn.Module):
    """The network's blurry video, moved towards the one that regression on the code gives."""

    centre: Tensor  # (R,), the mean code
    coefficients: Tensor  # (R, numbers in a clip's standardised latents)
    share: Tensor  # the regression's weight, which is higher for noisier scans

    def __init__(self, rank: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(rank))
        self.register_buffer("coefficients", torch.zeros(rank, outputs))
        self.register_buffer("share", torch.zeros(()))

    def forward(self, latents: Tensor, code: Tensor) -> Tensor:
        regressed = ((code - self.centre) @ self.coefficients).reshape(latents.shape)
        return latents + self.share * (regressed - latents)


def fit_blend(
    samples: TrainingSet, codes: Read, network: Callable[[np.ndarray], Tensor], latents: Read
) -> dict[str, Tensor]:
    """The state of a Blend: the regression on the training clips, its share on the validation's.

    `codes` and `network` take sample numbers, and `latents` clip numbers.
    """
    rows, places = samples.of(samples.training)
    ridge = Ridge(codes(rows))
    units = ridge.centre + torch.eye(len(ridge.centre))
    coefficients = ridge.predict_wide(
        units, PENALTY, latents, samples.training, torch.from_numpy(places)
    )

    # Least squares for one coefficient, accumulated over batches.
    rows, places = samples.of(samples.validation)
    agreement = distance = 0.0
    for some in chunks(np.arange(len(rows)), BATCH):
        start = network(rows[some])
        towards = (codes(rows[some]) - ridge.centre) @ coefficients - start
        agreement += float((towards * (latents(samples.validation[places[some]]) - start)).sum())
        distance += float(towards.square().sum())
    share = np.clip(agreement / max(distance, 1e-12), 0, 1)
    return {"centre": ridge.centre, "coefficients": coefficients, "share": torch.tensor(share)}
