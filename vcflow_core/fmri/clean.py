"""Detrending and z-scoring, for each vertex within each run."""

from dataclasses import replace

import numpy as np

from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.censor import bad_volumes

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
) -> None:
    """`bad` is bool (volumes,)."""
    data, good = run.data, int((~bad).sum())
    basis = _nuisance_basis(run.tr, detrend_order, confounds, bad)
    data[bad] = 0
    level = data.mean(axis=0) * (len(data) / good)
    rounding = 1e-6 * np.maximum(np.abs(level), np.abs(data[bad.argmin()]))
    data -= level  # first, or float32 loses the signal in the baseline
    data[bad] = 0
    data -= basis @ (basis.T @ data)
    spread = np.sqrt(np.einsum("tv,tv->v", data, data) / good)
    alive = spread > rounding  # false for NaN
    data /= np.where(alive, spread, 1)
    data[:, ~alive] = 0


def _nuisance_basis(
    tr: float, detrend_order: int, confounds: np.ndarray | None, bad: np.ndarray
) -> np.ndarray:
    """Orthonormal columns that span the polynomial and the confounds, with zero at bad volumes."""
    good = int((~bad).sum())
    order = min(detrend_order, 1 + int(good * tr // SECONDS_PER_ORDER), max(0, good - 3))
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(bad)), order)
    if confounds is not None:
        design = np.hstack([design, confounds])
    design[bad] = 0
    basis, strength, _ = np.linalg.svd(design, full_matrices=False)
    basis[bad] = 0
    return np.asarray(basis[:, strength > 1e-8 * strength[0]].astype(np.float32))
