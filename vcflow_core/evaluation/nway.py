"""N-way top-1 accuracy, as its exact expectation over the random choice of distractors."""

import numpy as np


def n_way(decoded: np.ndarray, truth: np.ndarray, ways: int, top: int = 1) -> np.ndarray:
    """Scores (g, g, ...) of decoded clip i against true clip j, from class scores (g, ..., K).

    A trial draws N - 1 distractors from outside the truth's `top` best classes, and succeeds if
    the decoded clip scores one of those classes above them all. Chance is top / (top + N - 1).
    """
    wanted = np.argsort(-truth, axis=-1, kind="stable")[None, ..., :top]
    scores = decoded[:, None]
    hits = np.take_along_axis(scores, wanted, axis=-1)
    best = hits.max(axis=-1, keepdims=True)
    above = (scores > best).sum(axis=-1)
    level = (scores == best).sum(axis=-1) - (hits == best).sum(axis=-1)
    return beats_distractors(above, level, truth.shape[-1] - top, ways)


def beats_distractors(above: np.ndarray, level: np.ndarray, pool: int, ways: int) -> np.ndarray:
    """The chance that none of N - 1 draws from a pool is ahead of the target.

    It is C(pool - above, N - 1) / C(pool, N - 1), with those that are `level` ordered at random.
    """
    drawn = np.arange(min(ways - 1, pool))
    chance = ((pool - np.arange(pool + 1)[:, None] - drawn).clip(min=0) / (pool - drawn)).prod(
        axis=1
    )
    cumulative = np.concatenate([[0], chance.cumsum()])
    return np.asarray((cumulative[above + level + 1] - cumulative[above]) / (level + 1))
