"""Finding the true clip among all test clips, from the predicted embedding."""

import numpy as np

from vcflow_core.evaluation.nway import beats_distractors
from vcflow_core.support.store import Table

BLOCK = 128  # embeddings in memory at a time; one of `paper` takes 1.7 MB


def unit_rows(values: np.ndarray) -> np.ndarray:
    flat = values.reshape(len(values), -1).astype(np.float32)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True).clip(min=1e-12)
    return flat


def cosines(
    predicted: Table, truth: Table, mean: np.ndarray | float = 0, spread: np.ndarray | float = 1
) -> np.ndarray:
    """(n, n), between predicted embeddings (n, ...) and the true ones, once standardised."""
    blocks = [slice(at, at + BLOCK) for at in range(0, len(truth), BLOCK)]
    found = np.empty((len(truth), len(truth)), np.float32)
    for columns in blocks:
        true = unit_rows((truth[columns] - mean) / spread)
        for rows in blocks:
            found[rows, columns] = unit_rows(predicted[rows]) @ true.T
    return found.round(6)  # identical clips must tie


def _ranks(similarity: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of all n clips are above each wanted clip (g,), and level with it, as (g, g).

    `similarity` (g, n) is that of g decoded clips with every true clip.
    """
    target, every = similarity[:, wanted, None], similarity[:, None]
    return (every > target).sum(axis=-1), (every == target).sum(axis=-1) - 1


def top1(similarity: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    above, level = _ranks(similarity, wanted)
    return np.where(above == 0, 1 / (level + 1), 0)


def two_way(similarity: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return beats_distractors(*_ranks(similarity, wanted), similarity.shape[1] - 1, 2)
