"""The Subject-Agnostic Redistribution Adapter (paper 3.2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vcflow_core import settings
from vcflow_core.model.layers import learned, transformer


class Roughness(nn.Module):
    """A token (n, 1, W) of how much each vertex of (n, V) differs from the next; not in the paper.

    Consecutive vertices are mostly neighbours. Z-scoring gives everyone the same mean and variance
    at each vertex, but which neighbours vary together is personal.
    """

    def __init__(self, vertices: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(vertices - 1, width)

    def forward(self, bold: Tensor) -> Tensor:
        steps = bold.diff().abs()
        standard = functional.layer_norm(steps, steps.shape[1:])
        # Scaled as in HCAM's stream heads, or Adam's steps would overshoot.
        token: Tensor = self.linear(standard * (5 / steps.shape[1] ** 0.5))
        return token[:, None]


class Sara(nn.Module):
    def __init__(self, sizes: settings.EncoderSettings, vertices: int) -> None:
        super().__init__()
        self.expansion = learned(1, sizes.sara.subject_tokens, sizes.width)
        self.redistribution = transformer(sizes.width, sizes.heads, sizes.sara.depth)
        # It makes up for denoising, so pretraining, which has no linear path, goes without.
        needed = sizes.sara.roughness and sizes.linear.enabled
        self.roughness = Roughness(vertices, sizes.width) if needed else None

    def forward(self, brain: Tensor, bold: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 2 and 3: (n, L, W) to semantic (n, L, W) and subject tokens (n, L_redis, W).

        `bold` (n, V) is the response before denoising, which removes the subject's identity.
        """
        count = brain.shape[1]
        expansion = self.expansion.expand(len(brain), -1, -1)
        if self.roughness:
            expansion = expansion + self.roughness(bold)
        tokens = torch.cat([brain, expansion], dim=1)
        mask = _one_way_mask(tokens, count) if self.roughness else None
        for block in self.redistribution:
            tokens = block(tokens, attn_mask=mask)
        return tokens[:, :count], tokens[:, count:]


def _one_way_mask(tokens: Tensor, semantic: int) -> Tensor:
    """Which tokens each may attend to: the first `semantic` ones only to each other.

    So a new person's roughness, which is unlike any seen in training, cannot change a prediction.
    """
    is_semantic = torch.arange(tokens.shape[1], device=tokens.device) < semantic
    return is_semantic[None, :] | ~is_semantic[:, None]
