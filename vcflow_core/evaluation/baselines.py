"""What simpler methods make of the same inputs.

Ridge regression and the nearest clip both answer with a weighted sum of the training clips'
targets, so each is a matrix of weights (new clips, training clips).
"""

import numpy as np
import torch
from torch import Tensor

from vcflow_core.store import Table

PENALTIES = 10.0 ** np.arange(-3, 3.1, 0.5)  # times the mean eigenvalue


class Ridge:
    """From responses (n, V), each to one of the training clips (n,), numbered from 0."""

    def __init__(self, responses: Tensor, clips: Tensor) -> None:
        self.centre = responses.mean(dim=0)
        centred = responses.sub_(self.centre)
        # The eigenvectors come from the smaller of the two Gram matrices.
        if len(centred) < centred.shape[1]:
            self.power, left = torch.linalg.eigh(centred @ centred.T)
            self.axes, scores = centred.T @ left, left
        else:
            self.power, self.axes = torch.linalg.eigh(centred.T @ centred)
            scores = centred @ self.axes
        self.by_clip = scores.new_zeros(int(clips.max()) + 1, len(self.power)).index_add(
            0, clips, scores
        )

    def weights(self, responses: Tensor, penalty: float) -> Tensor:
        shrunk = self.power.clamp(min=0) + penalty * self.power.mean() + 1e-12
        return ((responses - self.centre) @ self.axes / shrunk) @ self.by_clip.T

    def tune(self, responses: Tensor, targets: Tensor, training_targets: Tensor) -> float:
        """The penalty of least squared error on validation responses, for centred targets."""
        gram, cross = training_targets @ training_targets.T, targets @ training_targets.T

        def error(penalty: float) -> float:
            weights = self.weights(responses, penalty)
            return float(((weights @ gram - 2 * cross) * weights).sum())

        return float(min(PENALTIES, key=error))


def nearest(responses: Tensor, training: Tensor, clips: Tensor) -> Tensor:
    """All weight on the training clip whose mean response has the highest cosine with each."""
    count = int(clips.max()) + 1
    means = training.new_zeros(count, training.shape[1]).index_add(0, clips, training)
    best = (responses @ torch.nn.functional.normalize(means, dim=1).T).argmax(dim=1)
    return torch.nn.functional.one_hot(best, count).float()


def mean_frame(frames: Table, clips: np.ndarray) -> np.ndarray:
    """uint8 (H, W, 3), over these clips."""
    parts = np.array_split(clips, -(-len(clips) // 32))
    total = sum(frames[part].sum(axis=(0, 1), dtype=np.uint32) / frames.shape[1] for part in parts)
    return np.round(total / len(clips)).astype(np.uint8)
