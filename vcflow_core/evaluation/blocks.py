"""A score with its interval, its shuffled value and its p, from blocks of neighbouring clips.

Neighbouring clips share scenes, so they are resampled and shuffled together. Scoring every
decoded block against every true block once makes any number of permutations free.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from vcflow_core.support.progress import track

MAX_BLOCKS = 20
DRAWS = 9999

Score = dict[str, Any]  # value, ci95, shuffled, p, and `each` clip's own
# For g clips: each metric's scores (g, g), of decoded clip i against true clip j.
PairScores = Callable[[np.ndarray], Mapping[str, np.ndarray]]


def blocks_of(clips: int) -> list[np.ndarray]:
    """About as many blocks as each has clips."""
    count = min(MAX_BLOCKS, int(np.ceil(np.sqrt(clips))))
    return np.array_split(np.arange(clips), count)


def score_in_blocks(clips: int, pair_scores: PairScores) -> dict[str, Score]:
    blocks = blocks_of(clips)
    shape = len(blocks[0]), len(blocks), len(blocks)
    tables: dict[str, np.ndarray] = defaultdict(lambda: np.full(shape, np.nan))
    for place in track(range(len(blocks[0])), "scoring"):
        rows = np.array([block[place] for block in blocks if place < len(block)])
        for name, scores in pair_scores(rows).items():
            tables[name][place, : len(rows), : len(rows)] = scores
    return {name: summarise(table) for name, table in tables.items()}


def summarise(table: np.ndarray) -> Score:
    """From scores (place in block, decoded block, true block), NaN past a block's end."""
    own = np.diagonal(table, axis1=1, axis2=2)
    score: Score = {"value": float(np.nanmean(own)), "ci95": None, "shuffled": None, "p": None}
    score["each"] = own.T[np.isfinite(own.T)].tolist()
    if (count := table.shape[1]) == 1:
        return score
    random = np.random.default_rng(0)
    whole = table[np.isfinite(table).all(axis=(1, 2))]  # the places that every block has
    pairs = whole.mean(axis=0)
    score["ci95"] = _interval(np.nansum(own, axis=0), np.isfinite(own).sum(axis=0), random)

    if np.ptp(pairs, axis=1).any():
        orders = random.permuted(np.tile(np.arange(count), (DRAWS, 1)), axis=1)
        # A scene that runs over a block's edge would make p too small, so the edge is left out.
        apart = whole[len(table) // 4 :].mean(axis=0)
        null = apart[np.arange(count), orders].mean(axis=1)
        score["p"] = float((1 + (null >= apart.diagonal().mean() - 1e-9).sum()) / (1 + DRAWS))
        score["shuffled"] = float(pairs[~np.eye(count, dtype=bool)].mean())
    else:  # the truth does not enter this score, so no pairing can move it
        score["shuffled"] = score["value"]
    return score


def _interval(sums: np.ndarray, sizes: np.ndarray, random: np.random.Generator) -> list[float]:
    """The 95% bootstrap interval of a mean, from each block's sum and size."""
    count = len(sums)
    drawn = random.integers(count, size=(DRAWS, count))
    means = sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    # With few blocks the plain percentiles are too narrow; these are Hesterberg's expanded ones.
    tail = special.ndtr(np.sqrt(count / (count - 1)) * special.stdtrit(count - 1, 0.025))
    return list(np.quantile(means, [tail, 1 - tail]).tolist())


def paired_test(differences: np.ndarray) -> dict[str, float]:
    """The mean of each clip's difference between two methods, with its interval and p.

    The p is two-sided, from flipping the signs of whole blocks.
    """
    blocks = blocks_of(len(differences))
    found = {"difference": float(differences.mean())}
    if len(blocks) == 1:
        return found
    random = np.random.default_rng(0)
    sums = np.array([differences[block].sum() for block in blocks])
    low, high = _interval(sums, np.array([len(block) for block in blocks]), random)
    null = random.choice([-1, 1], (DRAWS, len(blocks))) @ sums
    p = (1 + (np.abs(null) >= abs(sums.sum()) - 1e-9).sum()) / (1 + DRAWS)
    return found | {"low": low, "high": high, "p": float(p)}


def without_clips(scores: Mapping[str, Score]) -> dict[str, Score]:
    return {name: {k: v for k, v in score.items() if k != "each"} for name, score in scores.items()}
