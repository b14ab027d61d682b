"""The text-driven video decoder of the Hierarchical Explicit Decoder (paper 3.3 and A.5)."""

import math

from torch import Tensor, nn
from torch.nn import functional

from vcflow_core.model.layers import CrossAttention


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.GroupNorm(8, channels), nn.SiLU(), nn.Conv2d(channels, channels, 3, padding=1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.layers(maps)
        return maps + change


class VideoDecoder(nn.Module):
    """Features (n, L, W) and text (n, 2, E) to maps (n, F, channels, side, side).

    The mask and the blurry video share it, with a head each.
    """

    def __init__(
        self, width: int, heads: int, text_width: int, frames: int, channels: int, side: int
    ) -> None:
        super().__init__()
        self.frames, self.side = frames, side
        self.attend = CrossAttention(width, heads, text_width)
        self.to_frames = nn.Linear(width, frames * 4 * channels)  # 2 x 2 pixels for each token
        self.blocks = nn.Sequential(ResidualBlock(channels), ResidualBlock(channels))

    def forward(self, features: Tensor, text: Tensor) -> Tensor:
        tokens = self.attend(features, text)
        patches = self.to_frames(tokens[:, 1:] + tokens[:, :1])  # each with the class token
        grid = math.isqrt(patches.shape[1])
        maps = functional.pixel_shuffle(
            patches.mT.reshape(len(patches) * self.frames, -1, grid, grid), 2
        )
        decoded: Tensor = self.blocks(_resized(maps, self.side))
        return decoded.unflatten(0, (-1, self.frames))


class MapHead(nn.Module):
    """The video decoder's maps to (n, F, outputs, side, side)."""

    def __init__(self, channels: int, outputs: int, side: int) -> None:
        super().__init__()
        self.convolution, self.side = nn.Conv2d(channels, outputs, 3, padding=1), side

    def forward(self, maps: Tensor) -> Tensor:
        output = _resized(self.convolution(maps.flatten(0, 1)), self.side)
        return output.unflatten(0, maps.shape[:2])


def _resized(maps: Tensor, side: int) -> Tensor:
    return maps if maps.shape[-1] == side else functional.interpolate(maps, side, mode="bilinear")
