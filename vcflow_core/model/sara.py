"""The Subject-Agnostic Redistribution Adapter (paper 3.2)."""

import torch
from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.model.layers import learned, transformer


class Sara(nn.Module):
    def __init__(self, sizes: settings.EncoderSettings) -> None:
        super().__init__()
        self.expansion = learned(1, sizes.sara.subject_tokens, sizes.width)
        self.redistribution = transformer(sizes.width, sizes.heads, sizes.sara.depth)

    def forward(self, brain: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 2 and 3: (n, L, W) to semantic (n, L, W) and subject tokens (n, L_redis, W)."""
        expanded = torch.cat([brain, self.expansion.expand(len(brain), -1, -1)], dim=1)
        tokens, count = self.redistribution(expanded), brain.shape[1]
        return tokens[:, :count], tokens[:, count:]
