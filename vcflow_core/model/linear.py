"""The linear path, which the paper does not have: reduced-rank ridge regression to CLIP.

It is fitted in closed form, by training.linear, and the networks start from what it finds.
"""

import torch
from torch import Tensor, nn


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


class Blend(nn.Module):
    """The network's blurry video, moved towards the one that regression on the code gives."""

    centre: Tensor  # (R,), the mean code
    coefficients: Tensor  # (R, numbers in a clip's standardised latents)
    share: Tensor  # of the regression; the noisier the scans, the more it deserves

    def __init__(self, rank: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(rank))
        self.register_buffer("coefficients", torch.zeros(rank, outputs))
        self.register_buffer("share", torch.zeros(()))

    def forward(self, latents: Tensor, code: Tensor) -> Tensor:
        regressed = ((code - self.centre) @ self.coefficients).reshape(latents.shape)
        return latents + self.share * (regressed - latents)
