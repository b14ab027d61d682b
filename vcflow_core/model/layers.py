"""Small parts that several modules share."""

from functools import partial

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn

layer_norm = partial(nn.LayerNorm, eps=1e-6)  # as in MAE, whose weights the ViT can start from


def transformer(width: int, heads: int, depth: int) -> nn.Sequential:
    return nn.Sequential(
        *(Block(width, heads, qkv_bias=True, norm_layer=layer_norm) for _ in range(depth))
    )


def learned(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(std * torch.randn(shape))


class CrossAttention(nn.Module):
    """Residual attention from tokens (n, L, W) to a context (n, M, D), with a bias (L, M)."""

    def __init__(self, width: int, heads: int, context_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(
            width, heads, kdim=context_width, vdim=context_width, batch_first=True
        )

    def forward(self, tokens: Tensor, context: Tensor, bias: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        found: Tensor = self.attention(
            queries, context, context, need_weights=False, attn_mask=bias
        )[0]
        return tokens + found


class Standardiser(nn.Module):
    """A target's mean and spread over the training clips. The model learns the rest."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def forward(self, target: Tensor) -> Tensor:
        return (target - self.mean) / self.spread

    def undo(self, standard: Tensor) -> Tensor:
        return standard * self.spread + self.mean
