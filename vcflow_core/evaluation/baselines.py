"""What simpler methods make of the same inputs.

Ridge regression and the nearest clip both answer with a weighted sum of the training clips'
targets, so each is a matrix of shares (new clips, training clips).
"""

import numpy as np
import torch
from torch import Tensor

from vcflow_core.support.store import Table


def by_clip(values: Tensor, clips: Tensor) -> Tensor:
    """Rows (n, ...) added up for each training clip; `clips` (n,) numbers those from 0."""
    return values.new_zeros(int(clips.max()) + 1, *values.shape[1:]).index_add(0, clips, values)


def nearest(responses: Tensor, training: Tensor, clips: Tensor) -> Tensor:
    """The training clip (m,) whose mean response has the highest cosine with each."""
    means = torch.nn.functional.normalize(by_clip(training, clips), dim=1)
    return (responses @ means.T).argmax(dim=1)


def mean_frame(frames: Table, clips: np.ndarray) -> np.ndarray:
    """uint8 (H, W, 3), over these clips."""
    parts = np.array_split(clips, -(-len(clips) // 32))
    total = sum(frames[part].sum(axis=(0, 1), dtype=np.uint32) / frames.shape[1] for part in parts)
    return np.round(total / len(clips)).astype(np.uint8)
