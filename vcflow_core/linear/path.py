"""The linear path: a window of lags, then reduced-rank ridge regression to CLIP's tokens.

It is fitted on the training clips before the networks, which start from its code.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.datasets.samples import Samples
from vcflow_core.linear.ridge import cross_validated, fit_ridge, main_axes, project, reader
from vcflow_core.linear.statistics import target_statistics
from vcflow_core.support.store import Table

ROUNDS = 2  # of fitting the ridge to the window's weights, and those to the ridge
TARGET_COMPONENTS = 128  # at least


class LinearPath(nn.Module):
    window: Tensor  # (K,), the weight of each lag
    axes: Tensor  # (V, R), from a response to its code
    patterns: Tensor  # (R, V), the response that each number of the code stands for
    gain: Tensor  # gives denoised responses a variance of 1

    def __init__(self, lags: int, vertices: int, rank: int) -> None:
        super().__init__()
        self.register_buffer("window", torch.zeros(lags))
        self.register_buffer("axes", torch.zeros(vertices, rank))
        self.register_buffer("patterns", torch.zeros(rank, vertices))
        self.register_buffer("gain", torch.ones(()))

    def forward(self, bold: Tensor) -> Tensor:
        """The code (n, R) of responses (n, V)."""
        return bold @ self.axes

    def denoise(self, bold: Tensor) -> Tensor:
        """The part (n, V) of the responses that their code explains."""
        return (self.gain * self.forward(bold)) @ self.patterns


@dataclass
class Problem:
    """Some clips' samples and targets, both as principal components."""

    axes: Tensor  # (V, k)
    responses: Tensor  # (m, k), each once
    rows: Tensor  # (n, K), the responses in each sample's window
    targets: Tensor  # (n, r)
    clips: Tensor  # (n,), the place of each sample's clip among those given

    def weighed(self, window: Tensor) -> Tensor:
        """Each sample's responses under the window's weights (K,), as (n, k)."""
        weights = window.expand(self.rows.shape)
        return torch.nn.functional.embedding_bag(
            self.rows, self.responses, mode="sum", per_sample_weights=weights
        )


def reduced(
    samples: Samples, target: Table, clips: np.ndarray, components: int, rank: int = 0
) -> Problem:
    chosen, places = samples.of(clips)
    axes = main_axes(reader(samples.bold), chosen, components)
    used, rows = np.unique(samples.rows[chosen], return_inverse=True)
    read = reader(target, **target_statistics(target, clips))
    targets = project(read, clips, main_axes(read, clips, max(TARGET_COMPONENTS, 2 * rank)))
    return Problem(
        axes,
        project(reader(samples.responses), used, axes),
        torch.from_numpy(rows.reshape(len(chosen), -1)),
        targets[places],
        torch.from_numpy(places),
    )


def _better_window(problem: Problem, window: Tensor) -> Tensor:
    """The best weights (K,) for the ridge that these weights give.

    The targets are regressed on each lag's out-of-fold predictions. In-sample predictions would
    always favour the present weights.
    """
    targets = problem.targets
    penalty, folds = cross_validated(problem.weighed(window), targets, problem.clips)
    gram, cross = torch.zeros(len(window), len(window)), torch.zeros(len(window))
    for held, ridge in folds:
        predicted = problem.responses @ ridge.coefficients(targets[~held], penalty)
        by_lag = (predicted - predicted.mean(dim=0))[problem.rows[held].T].flatten(1)
        gram, cross = gram + by_lag @ by_lag.T, cross + by_lag @ targets[held].flatten()
    return torch.as_tensor(torch.linalg.pinv(gram) @ cross)


def fit_window(problem: Problem) -> Tensor:
    """The weight (K,) of each lag, scaled to leave the responses their variance."""
    lags = problem.rows.shape[1]
    centre = window = torch.eye(lags)[lags // 2]
    for _ in range(ROUNDS if lags > 1 else 0):
        window = _better_window(problem, window)
        scale = problem.weighed(centre).std() / problem.weighed(window).std()
        if not scale.isfinite():  # the targets never change
            return centre
        window = window * scale * window.sum().sign()
    return window


def fit_linear_path(
    samples: Samples, target: Table, clips: np.ndarray, sizes: settings.Linear
) -> dict[str, Tensor]:
    """The state of a LinearPath."""
    problem = reduced(samples, target, clips, sizes.components, sizes.rank)
    window = fit_window(problem)
    inputs = problem.weighed(window)
    coefficients = fit_ridge(inputs, problem.targets, problem.clips)
    _, strength, directions = torch.linalg.svd(inputs @ coefficients, full_matrices=False)
    # Partial whitening: divide each component by the square root of its singular value.
    whitening = (strength + 1e-3 * strength[0] + 1e-12).sqrt()
    axes = (coefficients @ directions.T / whitening)[:, : sizes.rank]
    axes = torch.nn.functional.pad(axes, (0, sizes.rank - axes.shape[1]))
    axes /= (inputs @ axes).std().clamp(min=1e-12)
    codes = inputs @ axes
    patterns = torch.linalg.pinv(codes, rtol=1e-3) @ inputs
    return {
        "window": window,
        "axes": problem.axes @ axes,
        "patterns": patterns @ problem.axes.T,
        "gain": (len(codes) * len(problem.axes)) ** 0.5
        / (codes @ patterns).norm().clamp(min=1e-12),
    }
