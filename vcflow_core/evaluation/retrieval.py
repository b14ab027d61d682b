"""Finding the true clip among all test clips, from the predicted embedding."""

import numpy as np

from vcflow_core.evaluation.blocks import Score, score_in_blocks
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


def retrieval(similarity: np.ndarray) -> dict[str, Score]:
    """From decoded by true clips (n, n). Chance is 1 / n for top-1 and 1 / 2 for 2-way."""
    clips = len(similarity)

    def pair_scores(rows: np.ndarray) -> dict[str, np.ndarray]:
        target, every = similarity[np.ix_(rows, rows)][..., None], similarity[rows, None]
        above, level = (every > target).sum(axis=-1), (every == target).sum(axis=-1) - 1
        return {
            "retrieval_top1": np.where(above == 0, 1 / (level + 1), 0),
            "retrieval_2way": beats_distractors(above, level, clips - 1, 2),
        }

    return score_in_blocks(clips, pair_scores) if clips > 1 else {}  # one clip is always found
