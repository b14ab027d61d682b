"""The denoising loop that the control image and the video share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def seeded_noise(seeds: Sequence[Sequence[int]], shape: Sequence[int], like: Tensor) -> Tensor:
    """One draw for each seed, the same on any device and in any batch."""
    noise = [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
    return torch.from_numpy(np.stack(noise)).to(like.device)


def with_unconditional(condition: Tensor, empty: Tensor, guidance: float) -> Tensor:
    """The batch that classifier-free guidance needs: without the condition, then with it."""
    return torch.cat([empty.expand_as(condition), condition]) if guidance > 1 else condition


def noised_start(
    scheduler: Any, steps: int, strength: float, start: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor]:
    """The latents to begin from, and the last `strength` of the timesteps, which remain to run."""
    scheduler.set_timesteps(steps)
    timesteps = scheduler.timesteps[steps - round(steps * strength) :]
    return scheduler.add_noise(start, noise, timesteps[:1]) if len(timesteps) else start, timesteps


def denoise(
    predict_noise: Callable[[Tensor, Tensor], Tensor],
    scheduler: Any,
    latents: Tensor,
    timesteps: Tensor,
    guidance: float,
) -> Tensor:
    # The scheduler reads its timestep on the CPU and the model on the device: no step waits.
    for step, on_device in zip(timesteps, timesteps.to(latents.device), strict=True):
        scaled = scheduler.scale_model_input(latents, step)
        noise = predict_noise(with_unconditional(scaled, scaled, guidance), on_device).float()
        if guidance > 1:
            unconditional, conditional = noise.chunk(2)
            noise = unconditional + guidance * (conditional - unconditional)
        latents = scheduler.step(noise, step, latents).prev_sample
    return latents
