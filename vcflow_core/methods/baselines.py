"""Simple methods, to compare with. Each takes a fold and returns `predict`, as a user's does."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from vcflow_core.linear.path import TARGET_COMPONENTS, fit_window, reduced
from vcflow_core.linear.ridge import Ridge, best_penalty, by_clip, main_axes, project, reader
from vcflow_core.linear.statistics import target_statistics
from vcflow_core.methods.fold import Fold
from vcflow_core.methods.predictions import Predict, Responses

COMPONENTS = 2048  # of the responses; with no more samples than that, the ridge is exact
WINDOW_COMPONENTS = 512


class Components:
    """The principal components of the responses, under a window fitted as the linear path's is."""

    def __init__(self, fold: Fold) -> None:
        self.samples = samples = fold.samples
        self.window = torch.ones(1)
        if samples.window.shape[1] > 1:
            tokens = fold.per_clip["embedding"]
            self.window = fit_window(reduced(samples, tokens, samples.training, WINDOW_COMPONENTS))
        self.axes = main_axes(self._weighed, samples.of(samples.training)[0], COMPONENTS)
        self.training, self.places = self.of_clips(samples.training)

    def _weighed(self, rows: np.ndarray) -> Tensor:
        return self.window @ torch.from_numpy(self.samples.window[rows])

    def of_clips(self, clips: np.ndarray) -> tuple[Tensor, Tensor]:
        """Those (n, k) of every sample of these clips, and which clip each is of (n,)."""
        rows, places = self.samples.of(clips)
        return project(self._weighed, rows, self.axes), torch.from_numpy(places)

    def __call__(self, responses: Responses) -> Tensor:
        return self.window @ torch.from_numpy(responses.windows) @ self.axes


_components = cache(Components)


def ridge(fold: Fold) -> Predict:
    """Ridge regression to each target, at the penalty that is best on the validation clips."""
    components, samples = _components(fold), fold.samples
    regression = Ridge(components.training)
    validation, validation_places = components.of_clips(samples.validation)

    def fit(name: str) -> Predict:
        mean, spread = target_statistics(fold.per_clip[name], samples.training).values()
        read = reader(fold.per_clip[name], mean, spread)
        axes = main_axes(read, samples.training, TARGET_COMPONENTS)
        known = project(read, samples.training, axes)[components.places]
        wanted = project(read, samples.validation, axes)[validation_places]
        penalty = best_penalty(regression.errors(known, validation, wanted))

        def predict(responses: Responses) -> dict[str, np.ndarray]:
            flat = regression.predict_wide(
                components(responses), penalty, read, samples.training, components.places
            )
            values = flat.unflatten(1, mean.shape)
            return {name: (values * spread + mean if name == "latents" else values).numpy()}

        return predict

    embedding, latents = fit("embedding"), fit("latents")
    return lambda responses: {**embedding(responses), **latents(responses)}


def nearest(fold: Fold) -> Predict:
    """The targets of the training clip whose mean response has the highest cosine."""
    components = _components(fold)
    means = torch.nn.functional.normalize(by_clip(components.training, components.places), dim=1)
    _, first_sample = np.unique(fold.training.clip, return_index=True)

    def predict(responses: Responses) -> dict[str, np.ndarray]:
        closest = (components(responses) @ means.T).argmax(dim=1).numpy()
        return {name: rows[first_sample[closest]] for name, rows in fold.training.targets.items()}

    return predict


def mean(fold: Fold) -> Predict:
    """The mean training frame, held still."""
    latents = target_statistics(fold.per_clip["latents"], fold.samples.training)["mean"]
    still = {
        "embedding": np.zeros_like(fold.standard["mean"]),
        "latents": latents.mean(dim=0).expand_as(latents).numpy(),
    }
    return lambda responses: {n: np.stack([v] * len(responses.bold)) for n, v in still.items()}
