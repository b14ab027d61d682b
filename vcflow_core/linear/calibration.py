"""Aligning a new person with the training subjects, from a training movie that they watched."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.datasets.samples import Samples
from vcflow_core.errors import UserError
from vcflow_core.linear.path import LinearPath
from vcflow_core.linear.ridge import fit_ridge, main_axes, project, reader
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.store import Table

Template = Mapping[str, np.ndarray]  # for each training file, its clips' mean codes (clips, R)
LEAST_CLIPS = 30
TEMPLATE = "template.safetensors"  # in the encoder's folder


@dataclass(frozen=True)
class Calibration:
    window: Tensor  # (K,), the weight of each lag for this person
    change: Tensor  # (V, R), maps a response to the residual of its code
    offset: Tensor  # (R,)
    patterns: Tensor  # (R, V)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """Responses (..., V) as a training subject might have had them, from (..., K, V)."""
        bold = self.window @ torch.tensor(windows)
        return np.asarray(bold + (bold @ self.change + self.offset) @ self.patterns)


def _template_key(stem: str, size: int) -> str:
    """The same for a copy of a file in any folder, and not for another file of that name."""
    return f"{stem}/{size}"


def make_template(linear: LinearPath, samples: Samples, bold: Table) -> dict[str, np.ndarray]:
    """The training subjects' mean code for each clip. NaN for a clip that nobody saw."""
    rows, places = samples.of(samples.seen)
    codes = project(reader(bold), rows, linear.axes.cpu())
    clips = torch.tensor(samples.seen[places])
    means = torch.zeros(len(samples.video), codes.shape[1]).index_add(0, clips, codes)
    means /= clips.bincount(minlength=len(means))[:, None]
    parts = means.split([file.clips for file in samples.files])
    return {
        _template_key(file.stem, file.size): part.numpy()
        for file, part in zip(samples.files, parts, strict=True)
    }


def first_minutes(
    watched: Samples, template: Template, minutes: float
) -> tuple[np.ndarray, np.ndarray]:
    """A person's first windows (n, K, V) for clips in the template, and those clips' codes."""
    by_size = {(int(key.rpartition("/")[2]), len(own)): own for key, own in template.items()}
    codes: dict[int, np.ndarray] = {}  # by sample
    for clip in watched.seen.tolist():
        file = watched.files[watched.video[clip]]
        renamed = by_size.get((file.size, file.clips)) if file.clips > 1 else None
        theirs = template.get(_template_key(file.stem, file.size), renamed)
        wanted = theirs is not None and len(codes) < minutes * 60 // CLIP_SECONDS
        if wanted and np.isfinite(code := np.asarray(theirs)[watched.numbers[clip]]).all():
            codes[watched.repeats[clip][0][0]] = code
    check_enough(len(codes))
    return watched.window[np.array(list(codes))], np.stack(list(codes.values()))


def codes_of(movie: Path, template: Template) -> np.ndarray:
    """The training subjects' codes (clips, R) for a movie, given as its file or by its name."""
    if not template:
        raise UserError(
            "this model has no linear path, which calibration needs. Train it with the preset "
            "`small` or `best`."
        )
    names = {key: key.rpartition("/")[0] for key in template}
    found = [key for key, name in names.items() if name in (movie.name, movie.stem)]
    if movie.is_file():
        found = [key for key in found if key == _template_key(movie.stem, movie.stat().st_size)]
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
    own, wanted = torch.tensor(windows), torch.tensor(codes)
    axes = linear.axes.cpu()
    by_lag = (own @ axes).transpose(0, 1).flatten(1)
    window = torch.linalg.pinv(by_lag.T) @ wanted.flatten()
    window *= (linear.window.cpu() @ own).std() / (window @ own).std().clamp(min=1e-12)
    bold = window @ own
    basis = main_axes(reader(bold.numpy()), np.arange(len(bold)), len(bold))
    residual = wanted - bold @ axes
    change = basis @ fit_ridge(bold @ basis, residual, torch.arange(len(bold)))
    offset = (residual - bold @ change).mean(dim=0)
    return Calibration(window, change, offset, linear.patterns.cpu())
