"""Keeping the areas of an ROI scheme."""

from dataclasses import replace

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import columns_of
from vcflow_core.fmri.bold import Bold
from vcflow_core.settings import Scheme

LEAST_COVERAGE = 0.5


def has_signal(data: np.ndarray) -> np.ndarray:
    """The vertices that are finite throughout and not flat."""
    low, high = data.min(axis=0), data.max(axis=0)
    return np.asarray(np.isfinite(low) & np.isfinite(high) & (high > low))


def extract_rois(run: Bold, scheme: Scheme) -> Bold:
    """The run with NaN at every vertex that is outside the scheme or has no signal."""
    columns = columns_of([*scheme.early, *scheme.ventral, *scheme.dorsal])
    keep = np.zeros(run.data.shape[1], bool)
    keep[columns] = has_signal(run.data)[columns]
    if (coverage := keep[columns].mean()) < LEAST_COVERAGE:
        raise UserError(
            f"{run.path}: only {coverage:.0%} of visual cortex has a signal that varies over its "
            f"{len(run.data)} volumes; {LEAST_COVERAGE:.0%} is needed. Check that it is a time "
            "series and that it covers the back of the brain."
        )
    return replace(run, data=np.where(keep, run.data, np.float32(np.nan)))
