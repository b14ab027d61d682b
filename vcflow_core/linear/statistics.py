"""The mean and spread by which a target is standardised."""

import numpy as np
import torch
from torch import Tensor

from vcflow_core.support.chunks import chunks
from vcflow_core.support.store import Table


def target_statistics(target: Table, clips: np.ndarray) -> dict[str, Tensor]:
    """Over these clips. Each element has its `mean`, and each channel of tokens its `spread`."""
    total, squares = torch.zeros(2, *target.shape[1:], dtype=torch.double)
    for part in chunks(clips, 64):
        values = torch.from_numpy(target[part]).double()
        total += values.sum(dim=0)
        squares += values.square().sum(dim=0)
    mean = total / len(clips)
    variance = (squares / len(clips) - mean**2).clamp(min=0)
    variance = variance.mean(dim=-2, keepdim=True) if variance.ndim in (2, 3) else variance.mean()
    spread = (variance + 0.01 * variance.mean() + 1e-8).sqrt()  # regularised for dead channels
    return {"mean": mean.float(), "spread": spread.float().expand_as(mean)}
