"""The Hierarchical Cognitive Alignment Module (paper 3.1), for one stream."""

import math

import torch
from timm.layers.mlp import Mlp
from torch import Tensor, nn
from torch.nn import functional

from vcflow_core import settings
from vcflow_core.model.layers import CrossAttention


class StreamHead(nn.Module):
    """The Brain Model's linear head: Eq. 1's vertices of (n, V) to a few tokens (n, few, W)."""

    columns: Tensor

    def __init__(self, columns: Tensor, tokens: int, width: int) -> None:
        super().__init__()
        self.register_buffer("columns", columns)
        self.linear = nn.Linear(len(columns), tokens * width)
        self.tokens = tokens

    def forward(self, bold: Tensor) -> Tensor:
        # Neighbouring vertices are correlated, so without this scale Adam's steps would overshoot.
        projected: Tensor = self.linear(bold[:, self.columns] * (5 / len(self.columns) ** 0.5))
        return projected.unflatten(1, (self.tokens, -1))


class Hcam(nn.Module):
    """The prior's tokens (n, L, W) query a stream's, giving F_early, F_ventral or F_dorsal."""

    def __init__(
        self, columns: Tensor, sizes: settings.Hcam, tokens: int, width: int, heads: int
    ) -> None:
        super().__init__()
        self.head = StreamHead(columns, sizes.stream_tokens, sizes.stream_width)
        self.attend = CrossAttention(width, heads, sizes.stream_width)
        self.preference = nn.Parameter(_tiles(tokens, sizes.stream_tokens))
        self.refine = nn.Sequential(nn.LayerNorm(width), Mlp(width, 2 * width))

    def forward(self, brain: Tensor, bold: Tensor) -> Tensor:
        features: Tensor = self.attend(brain, self.head(bold), self.preference)
        return features + self.refine(features)


def _tiles(tokens: int, stream_tokens: int) -> Tensor:
    """An attention bias (L, stream tokens) that starts each patch on a token of its own.

    Without it all patches would begin by reading the same mean, and learn position slowly.
    """
    grid, side = math.isqrt(tokens - 1), math.isqrt(stream_tokens)
    tile = torch.arange(grid) * side // grid
    own = (side * tile[:, None] + tile).reshape(-1, 1) == torch.arange(stream_tokens)
    return functional.pad(5.0 * own, (0, 0, 1, 0))  # the class token prefers none
