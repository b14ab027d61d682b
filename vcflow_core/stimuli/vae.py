"""Stable Diffusion's VAE, between frames and the latents that the blurry video is learnt in."""

import numpy as np
import torch
from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
from torch import Tensor

from vcflow_core.stimuli.loading import load_model
from vcflow_core.stimuli.pixels import once_per_picture, to_pixels
from vcflow_core.stimuli.winograd import use_winograd
from vcflow_core.support.hardware import device, fast, fast_precision, has_bf16
from vcflow_core.support.hub import DIFFUSERS


class Vae:
    def __init__(self, name: str) -> None:
        model = load_model(AutoencoderKL, name, DIFFUSERS)
        self.model = fast(model).to(memory_format=torch.channels_last)
        if device().type == "cpu" and not has_bf16():
            use_winograd(self.model)
        self.scale: float = model.config.scaling_factor
        self.shrink: int = 2 ** (len(model.config.block_out_channels) - 1)

    def encode(self, pixels: Tensor) -> Tensor:
        """(n, 3, H, W) in [0, 1] to the posterior's mean (n, 4, H/8, W/8), scaled for diffusion."""
        with fast_precision():
            latents: Tensor = self.model.encode(2 * pixels - 1).latent_dist.mean
        return latents.float() * self.scale

    def decode(self, latents: Tensor) -> Tensor:
        latents = (latents.to(self.model.device) / self.scale).contiguous(
            memory_format=torch.channels_last
        )
        with fast_precision():
            pixels: Tensor = self.model.decode(latents).sample
        return (pixels.float() / 2 + 0.5).clamp(0, 1)

    def targets(self, clips: np.ndarray, size: int) -> dict[str, np.ndarray]:
        """Latents (B, F, 4, size/8, size/8) of uint8 clips (B, F, H, W, 3)."""
        (latents,) = once_per_picture(lambda frames: [self.encode(to_pixels(frames, size))], clips)
        return {"latents": latents.half().cpu().numpy()}
