"""Aligning a new person with the training subjects, from a training movie that they watched."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vcflow_core.errors import UserError
from vcflow_core.model.linear import LinearPath
from vcflow_core.training.ridge import Ridge, cross_validated, main_axes, reader

LEAST_CLIPS = 30


@dataclass(frozen=True)
class Calibration:
    window: Tensor  # (K,), the weight of each lag for this person
    change: Tensor  # (V, R), from their response to what its code lacks
    patterns: Tensor  # (R, V)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """Responses (..., V) as a training subject might have had them, from (..., K, V)."""
        bold = self.window @ torch.tensor(windows)
        return np.asarray(bold + bold @ self.change @ self.patterns)


def check_enough(clips: int) -> None:
    if clips < LEAST_CLIPS:
        raise UserError(
            f"calibration has only {clips} clips that the training subjects saw too. Give "
            f"{LEAST_CLIPS} or more; 8 minutes are 240."
        )


def calibrate(linear: LinearPath, windows: np.ndarray, codes: np.ndarray) -> Calibration:
    """From a person's responses (n, K, V) to clips for which the others had these codes (n, R).

    Least squares finds their own haemodynamic timing, and ridge regression their own map.
    """
    check_enough(len(codes))
    own, wanted, axes = torch.tensor(windows), torch.tensor(codes), linear.axes.cpu()
    by_lag = (own @ axes).transpose(0, 1).flatten(1)
    window = torch.linalg.pinv(by_lag.T) @ wanted.flatten()
    window *= (linear.window.cpu() @ own).std() / (window @ own).std().clamp(min=1e-12)
    bold = window @ own
    basis = main_axes(reader(bold.numpy()), np.arange(len(bold)), len(bold))
    inputs, lacking = bold @ basis, wanted - bold @ axes
    penalty, _ = cross_validated(inputs, lacking, torch.arange(len(bold)))
    change = basis @ Ridge(inputs).coefficients(lacking, penalty)
    return Calibration(window, change, linear.patterns.cpu())
