"""Detrending and z-scoring, for each vertex within each run."""

from dataclasses import replace

import numpy as np

from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.censor import bad_volumes
from vcflow_core.fmri.trends import trend_terms

SECONDS_PER_ORDER = 150  # as in AFNI; a higher order would fit the signal of a short run


def zscore(run: Bold, detrend_order: int = 4, confounds: np.ndarray | None = None) -> Bold:
    """Unit-variance residuals of a polynomial and of confounds (volumes, n).

    Missing vertices become zero, and so do those that hold nothing but the trend. Bad volumes
    (missing, blank, non-steady-state or spikes) stay out of the fit, and become zero too.
    """
    bad = np.any(list(bad_volumes(run.data).values()), axis=0)
    copy = replace(run, data=run.data.astype(np.result_type(run.data, np.float32)))
    zscore_in_place(copy, detrend_order, confounds, bad)
    return copy


def zscore_in_place(
    run: Bold, detrend_order: int, confounds: np.ndarray | None, bad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`bad` is bool (volumes,). Gives the trend's terms and coefficients, as in `fmri.trends`."""
    data, good = run.data, int((~bad).sum())
    order = min(detrend_order, 1 + int(good * run.tr // SECONDS_PER_ORDER), max(0, good - 3))
    polynomial = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(bad)), order)
    polynomial[bad] = 0
    basis = _nuisance_basis(polynomial, confounds, bad).astype(np.float32)
    terms = trend_terms(_nuisance_basis(polynomial[:, :1], confounds, bad), polynomial[:, 1:])
    terms = np.pad(terms, ((0, 0), (0, detrend_order - order)))
    data[bad] = 0
    level = data.mean(axis=0) * (len(data) / good)
    rounding = 1e-6 * np.maximum(np.abs(level), np.abs(data[bad.argmin()]))
    data -= level  # first, or float32 loses the signal in the baseline
    data[bad] = 0
    trend = terms.T @ data / good
    data -= basis @ (basis.T @ data)
    spread = np.sqrt(np.einsum("tv,tv->v", data, data) / good)
    alive = spread > rounding  # false for NaN
    data /= np.where(alive, spread, 1)
    data[:, ~alive] = 0
    return terms, np.where(alive, trend / np.where(alive, spread, 1), 0)


def _nuisance_basis(
    design: np.ndarray, confounds: np.ndarray | None, bad: np.ndarray
) -> np.ndarray:
    """Orthonormal columns that span the polynomial and the confounds, with zero at bad volumes."""
    if confounds is not None:
        design = np.hstack([design, confounds])
    basis, strength, _ = np.linalg.svd(np.where(bad[:, None], 0, design), full_matrices=False)
    basis[bad] = 0
    return np.asarray(basis[:, strength > 1e-8 * strength[0]])
