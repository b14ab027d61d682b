"""Putting back part of a run's polynomial trend, so that its order can be chosen afterwards.

A run is z-scored once, at the highest order. With Q the orthogonal trend terms (volumes, order),
of unit mean square, and C their coefficients (order, V), the z-scores at a lower order k are

    (z + Q[:, k:] C[k:]) / sqrt(1 + sum of C[k:]²).

Pairing is linear, so the same holds for responses, with the responses of Q in its place.
"""

import numpy as np


def trend_terms(fixed: np.ndarray, polynomial: np.ndarray) -> np.ndarray:
    """Q, scaled to a mean square of 1: each column of `polynomial` less all that comes before it.

    `fixed` is an orthonormal basis of what is always removed. Bad volumes are 0 in both.
    """
    terms, good = np.zeros_like(polynomial), fixed.any(axis=1).sum()
    for order, column in enumerate(polynomial.T):
        rest = column - fixed @ (fixed.T @ column) - terms @ (terms.T @ column)
        if (size := np.linalg.norm(rest)) > 1e-6:
            terms[:, order] = rest / size
    return np.asarray(terms * np.sqrt(good), np.float32)


def at_order(responses: np.ndarray, drift: np.ndarray, trend: np.ndarray, order: int) -> np.ndarray:
    """Responses (m, V) at a lower order, from Q's responses `drift` (m, orders) and C, `trend`."""
    restored = responses.copy()
    for term, coefficients in zip(drift.T[order:], trend[order:], strict=True):
        for response, weight in zip(restored, term, strict=True):  # a row at a time, to save memory
            response += weight * coefficients
    restored /= np.sqrt(1 + np.square(trend[order:]).sum(axis=0))
    return restored
