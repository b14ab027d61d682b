"""Keeping the areas of an ROI scheme."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import columns_of
from vcflow_core.fmri.bold import Bold

LEAST_COVERAGE = 0.5


def has_signal(data: np.ndarray, bad: np.ndarray | None = None) -> np.ndarray:
    """The vertices that are finite throughout and not flat, apart from the bad volumes."""
    good = ~bad[:, None] if bad is not None and bad.any() else True
    low = data.min(axis=0, where=good, initial=np.inf)
    high = data.max(axis=0, where=good, initial=-np.inf)
    return np.asarray(np.isfinite(low) & np.isfinite(high) & (high > low))


def extract_rois(run: Bold, areas: Iterable[str], bad: np.ndarray | None = None) -> Bold:
    """A copy of the run with NaN at every vertex that is outside these areas or has no signal."""
    columns = columns_of(areas)
    keep = np.zeros(run.data.shape[1], bool)
    keep[columns] = has_signal(run.data, bad)[columns]
    if (coverage := keep[columns].mean()) < LEAST_COVERAGE:
        raise UserError(
            f"{run.path}: only {coverage:.0%} of visual cortex has a signal that varies over its "
            f"{len(run.data)} volumes; {LEAST_COVERAGE:.0%} is needed. Check that it is a time "
            "series and that it covers the back of the brain."
        )
    # In C order whatever the file's, so that every format rounds alike from here on.
    data = np.full(run.data.shape, np.nan, np.float32)
    np.copyto(data, run.data, where=keep)
    return replace(run, data=data)
