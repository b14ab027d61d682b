"""Aligning a new person with the training subjects, from a training movie that they watched."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.errors import UserError
from vcflow_core.model.linear import LinearPath
from vcflow_core.training.ridge import Ridge, cross_validated, main_axes, reader
from vcflow_core.training.template import template_key

LEAST_CLIPS = 30


@dataclass(frozen=True)
class Calibration:
    window: Tensor  # (K,), the weight of each lag for this person
    change: Tensor  # (V, R), from their response to what its code lacks
    offset: Tensor  # (R,)
    patterns: Tensor  # (R, V)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """Responses (..., V) as a training subject might have had them, from (..., K, V)."""
        bold = self.window @ torch.tensor(windows)
        return np.asarray(bold + (bold @ self.change + self.offset) @ self.patterns)


def codes_of(movie: Path, template: Mapping[str, np.ndarray]) -> np.ndarray:
    """The training subjects' codes (clips, R) for a movie, given as its file or by its name."""
    if not template:
        raise UserError(
            "this model has no linear path, which calibration needs. Train it with the preset "
            "`small` or `best`."
        )
    names = {key: key.rpartition("/")[0] for key in template}
    found = [key for key, name in names.items() if name in (movie.name, movie.stem)]
    if movie.is_file():
        found = [key for key in found if key == template_key(movie.stem, movie.stat().st_size)]
    if not found:
        some = ", ".join(sorted(set(names.values()))[:20])
        raise UserError(f"{movie}: this model was not trained on it. Choose from {some}.")
    if len(found) > 1:
        raise UserError(f"{movie}: {len(found)} training movies have this name. Give its file.")
    return template[found[0]]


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
    return Calibration(window, change, (lacking - bold @ change).mean(dim=0), linear.patterns.cpu())
