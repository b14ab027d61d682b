"""The choice between the generators. Both end in frames."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from vcflow_core.generation.blurry import BlurryGenerator
from vcflow_core.settings import Diffusion
from vcflow_core.stimuli.vae import Vae

INPUTS = ("latents", "image", "mask")  # the predicted arrays that a generator may read


class Generator(Protocol):
    def __call__(
        self, predicted: Mapping[str, np.ndarray], captions: Sequence[str], numbers: Sequence[int]
    ) -> np.ndarray: ...


def load_generator(
    vae_model: str, diffusion: Diffusion | None, seed: int, compiled: bool = False
) -> Generator:
    if diffusion is None:
        return BlurryGenerator(Vae(vae_model))
    from vcflow_core.generation.diffusion import DiffusionGenerator
    from vcflow_core.generation.networks import load_networks

    return DiffusionGenerator(load_networks(diffusion, compiled), Vae(vae_model), diffusion, seed)
