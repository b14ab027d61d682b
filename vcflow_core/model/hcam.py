"""The Hierarchical Cognitive Alignment Module (paper 3.1), for one stream."""

from timm.layers.mlp import Mlp
from torch import Tensor, nn

from vcflow_core.model.layers import CrossAttention, learned


class StreamHead(nn.Module):
    """The Brain Model's linear head: Eq. 1's vertices of (n, V) to a few tokens (n, K, W)."""

    columns: Tensor

    def __init__(self, columns: Tensor, tokens: int, width: int) -> None:
        super().__init__()
        self.register_buffer("columns", columns)
        self.linear = nn.Linear(len(columns), tokens * width)
        self.tokens = tokens

    def forward(self, bold: Tensor) -> Tensor:
        # Neighbouring vertices agree, so without this scale each Adam step would overshoot.
        projected: Tensor = self.linear(bold[:, self.columns] / len(self.columns) ** 0.5)
        return projected.unflatten(1, (self.tokens, -1))


class Hcam(nn.Module):
    """The prior's tokens (n, L, W) query a stream's, giving F_early, F_ventral or F_dorsal."""

    def __init__(self, columns: Tensor, tokens: int, width: int, heads: int) -> None:
        super().__init__()
        self.head = StreamHead(columns, tokens, width)
        self.key_position = learned(tokens, width, std=1)
        self.attend = CrossAttention(width, heads)
        self.refine = nn.Sequential(nn.LayerNorm(width), Mlp(width, 2 * width))

    def forward(self, brain: Tensor, bold: Tensor) -> Tensor:
        stream = self.head(bold)
        features: Tensor = self.attend(brain, stream + self.key_position, stream)
        return features + self.refine(features)
