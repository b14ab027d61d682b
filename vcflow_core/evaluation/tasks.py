"""A score for each of HED's labelling tasks, against the true clips' labels."""

import numpy as np

from vcflow_core.evaluation.blocks import Score, score_in_blocks


def overlap(decoded: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Intersection over union (g, g) of boolean rows (g, ...); 1 where both are empty."""
    ours, true = (each.reshape(len(each), -1).astype(np.float32) for each in (decoded, truth))
    both = ours @ true.T
    either = ours.sum(axis=1)[:, None] + true.sum(axis=1) - both
    return np.where(either > 0, both / either.clip(min=1), 1)


def score_tasks(pairs: dict[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, Score]:
    """From decoded and true rows, by metric: booleans for `*_iou`, and else unit vectors."""

    def pair_scores(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {
            name: overlap(ours[rows], true[rows])
            if name.endswith("_iou")
            else ours[rows] @ true[rows].T
            for name, (ours, true) in pairs.items()
        }

    return score_in_blocks(len(next(iter(pairs.values()))[0]), pair_scores) if pairs else {}
