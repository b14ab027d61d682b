"""Finding the true clip among all test clips, from the predicted embedding."""

import numpy as np

from vcflow_core.evaluation.blocks import Score, score_in_blocks
from vcflow_core.evaluation.nway import beats_distractors


def unit_rows(values: np.ndarray) -> np.ndarray:
    flat = values.reshape(len(values), -1).astype(np.float32)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True).clip(min=1e-12)
    return flat


def retrieval(predicted: np.ndarray, truth: np.ndarray) -> dict[str, Score]:
    """By the cosine between embeddings (n, ...). Chance is 1 / n for top-1 and 1 / 2 for 2-way."""
    similarity = (unit_rows(predicted) @ unit_rows(truth).T).round(6)  # identical clips must tie
    clips = len(similarity)

    def pair_scores(rows: np.ndarray) -> dict[str, np.ndarray]:
        target, every = similarity[np.ix_(rows, rows)][..., None], similarity[rows, None]
        above, level = (every > target).sum(axis=-1), (every == target).sum(axis=-1) - 1
        return {
            "retrieval_top1": np.where(above == 0, 1 / (level + 1), 0),
            "retrieval_2way": beats_distractors(above, level, clips - 1, 2),
        }

    return score_in_blocks(clips, pair_scores) if clips > 1 else {}  # one clip is always found
