"""Fitting a baseline or a user's own method, and checking what it predicts."""

import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vcflow_core.errors import UserError
from vcflow_core.methods import baselines
from vcflow_core.methods.fold import Fold
from vcflow_core.methods.predictions import Method, Predict, Responses

REQUIRED = ("embedding", "latents")
Shapes = Mapping[str, tuple[int, ...]]


def fit_method(name: str, fold: Fold, concepts: Sequence[str], mask_size: int, seed: int) -> Method:
    """`name` is a baseline's, or the path of a Python file with a function `fit`."""
    np.random.seed(seed)
    torch.manual_seed(seed)
    with _blaming(name):
        predict = _fit_function(name)(fold)
    if not callable(predict):
        raise UserError(f"{name}: `fit` returned {type(predict).__name__}. Return a function.")
    shapes = {target: rows.shape[1:] for target, rows in fold.per_clip.items()}
    frames = shapes["image"][0]
    shapes |= {"mask": (frames, mask_size, mask_size), "probabilities": (len(concepts),)}

    def checked(responses: Responses) -> dict[str, Any]:
        with _blaming(name):
            returned = predict(responses)
        found = _check(name, returned, len(responses.repeats), shapes | {"caption": ()})
        if "image" not in found:
            tokens = found["embedding"] * fold.standard["spread"] + fold.standard["mean"]
            found["image"] = (tokens[:, :1] @ fold.projection).repeat(frames, axis=1)
        return found

    return Method(checked, fold.standard, concepts)


def _fit_function(name: str) -> Callable[[Fold], Predict]:
    fit = runpy.run_path(name).get("fit") if name.endswith(".py") else getattr(baselines, name)
    if not callable(fit):
        raise UserError(f"{name}: defines no function `fit`. Add `def fit(fold)`.")
    return fit


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """An exception in a user's file is reported with its line there."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == Path(name)]
        lines += [error.lineno] if isinstance(error, SyntaxError) else []
        if not lines:
            raise
        raise UserError(f"{name}, line {lines[-1]}: {type(error).__name__}: {error}") from None


def _check(name: str, returned: object, clips: int, shapes: Shapes) -> dict[str, Any]:
    if not isinstance(returned, Mapping) or not set(REQUIRED) <= set(returned) <= set(shapes):
        got = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
        raise UserError(
            f"{name}: predicted {got}. Return a dict with {' and '.join(REQUIRED)}, and nothing "
            f"but {', '.join(shapes)}."
        )
    found: dict[str, Any] = {}
    for key, values in returned.items():
        try:
            array = np.asarray(values, str if key == "caption" else np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"{name}: its `{key}` is no array ({error}). Return one.") from None
        if array.shape != (wanted := (clips, *shapes[key])):
            raise UserError(f"{name}: its `{key}` has shape {array.shape}. Return {wanted}.")
        if key != "caption" and not (np.abs(array) <= np.finfo(np.float16).max).all():
            raise UserError(
                f"{name}: its `{key}` holds NaN, or values too large to store. Check the fit: "
                "vertices without a signal are 0 in every sample."
            )
        found[key] = array.tolist() if key == "caption" else array
    return found
