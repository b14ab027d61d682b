"""From a scan to the responses that a method reads: ROIs, z-scores, then windows of lags.

The workflow and `vcflow decode` both come this way.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.rois import extract_rois
from vcflow_core.fmri.timing import SLACK_SECONDS, windows
from vcflow_core.settings import Fmri, Section
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.excluded import Excluded


class Preparation(Section):
    """The `fmri` settings, with only the areas of the scheme: their streams do not matter here."""

    areas: list[str]
    detrend_order: int
    confounds: list[str]
    lag_seconds: float
    window: int

    @classmethod
    def of(cls, fmri: Fmri) -> Self:
        areas = sorted({area for _, stream in fmri.scheme for area in stream})
        return cls(areas=areas, **fmri.model_dump(exclude={"roi_scheme", "schemes"}))


@dataclass(frozen=True)
class Prepared:
    """One run, in which N things were shown and n of them have a response."""

    series: Bold  # z-scored
    usable: np.ndarray  # bool (N,)
    times: np.ndarray  # (n, 2), when each was shown, in the seconds of `series`
    responses: np.ndarray  # (m, V), each distinct response once
    windows: np.ndarray  # (n, K), rows of `responses`
    excluded: list[Excluded]


def prepare(
    run: Bold, shown: np.ndarray, how: Preparation, confounds: Path | None = None
) -> Prepared:
    """`shown` (N, 2) has each clip's start and end, in seconds after the scan began."""
    nuisance = read_confounds(confounds, how.confounds, len(run.data)) if confounds else None
    series = zscore(extract_rois(run, how.areas), how.detrend_order, nuisance)
    responses, rows = windows(series, shown, how.lag_seconds, how.window)
    return Prepared(series, np.ones(len(shown), bool), shown, responses, rows, [])


def clips_covered(run: Bold, onset: float, lag: float) -> int:
    """How many consecutive clips, from `onset` on, have their response within the scan."""
    seconds = len(run.data) * run.tr - lag - onset + SLACK_SECONDS
    return int(seconds // CLIP_SECONDS)
