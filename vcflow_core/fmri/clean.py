"""Detrending and z-scoring, for each vertex within each run."""

from dataclasses import replace

import numpy as np

from vcflow_core.fmri.bold import Bold

SECONDS_PER_ORDER = 150  # as in AFNI; a higher order would fit the signal of a short run


def zscore(run: Bold, detrend_order: int = 4, confounds: np.ndarray | None = None) -> Bold:
    """Unit-variance residuals of a polynomial and of confounds (volumes, n).

    Missing vertices become zero, and so do those that hold nothing but the trend.
    """
    volumes = len(run.data)
    order = min(detrend_order, 1 + int(volumes * run.tr // SECONDS_PER_ORDER), max(0, volumes - 3))
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, volumes), order)
    if confounds is not None:
        design = np.hstack([design, confounds])
    basis, strength, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, strength > 1e-8 * strength[0]].astype(np.float32)

    level = run.data.mean(axis=0)
    data = run.data - level  # first, or float32 loses the signal in the baseline
    data -= basis @ (basis.T @ data)
    spread = np.sqrt(np.einsum("tv,tv->v", data, data) / volumes)
    rounding = 1e-6 * np.maximum(np.abs(level), np.abs(run.data[0]))
    alive = spread > rounding  # false for NaN
    data /= np.where(alive, spread, 1)
    data[:, ~alive] = 0
    return replace(run, data=data)
