"""From a scan to the responses that a method reads: ROIs, z-scores, then windows of lags.

The workflow and `vcflow decode` both come this way.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.censor import bad_volumes
from vcflow_core.fmri.clean import zscore_in_place
from vcflow_core.fmri.confounds import flagged_volumes, read_confounds
from vcflow_core.fmri.rois import extract_rois
from vcflow_core.fmri.timing import (
    SLACK_SECONDS,
    check_span,
    covered,
    means_over,
    slice_time_shift,
    windows,
)
from vcflow_core.settings import Fmri, Section
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.excluded import Excluded, ranges

MOSTLY = 0.501  # of a response; exactly half is not, however it rounds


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
        return cls(
            areas=areas, **fmri.model_dump(exclude={"roi_scheme", "schemes", "choose_detrending"})
        )


@dataclass(frozen=True)
class Prepared:
    """One run, in which N things were shown and n of them have a response."""

    series: Bold  # z-scored, with zero at bad volumes
    usable: np.ndarray  # bool (N,)
    times: np.ndarray  # (n, 2), when each was shown, in the seconds of `series`
    responses: np.ndarray  # (m, V), each distinct response once
    windows: np.ndarray  # (n, K), rows of `responses`
    excluded: list[Excluded]
    drift: np.ndarray  # (m, detrend_order), the responses of the trend's terms
    trend: np.ndarray  # (detrend_order, V), their coefficients; see fmri.trends

    def only(self, chosen: np.ndarray) -> Self:
        """Of some of the N things shown."""
        usable = self.usable[chosen]
        rows = (self.usable.cumsum() - 1)[chosen[usable]]
        used, places = np.unique(self.windows[rows], return_inverse=True)
        return replace(
            self,
            usable=usable,
            times=self.times[rows],
            responses=self.responses[used],
            windows=places.reshape(-1, self.windows.shape[1]),
            drift=self.drift[used],
        )


def prepare(
    run: Bold, shown: np.ndarray, how: Preparation, confounds: Path | None = None
) -> Prepared:
    """`shown` (N, 2) has each clip's start and end, in seconds after the scan began.

    In `excluded`, volumes are numbered from 0, and clips by their place in `shown`.
    """
    times = shown + slice_time_shift(run.tr, run.start_time)
    within = _within_scan(run, times, how.lag_seconds)
    spans = times + how.lag_seconds
    faults = _faults(run, spans[within], how, confounds)
    bad = np.any(list(faults.values()), axis=0)
    spoilt = within & (means_over(replace(run, data=bad[:, None]), spans)[:, 0] > MOSTLY)
    usable = within & ~spoilt
    excluded = _listed(faults, ~within, spoilt)
    if not usable.any():
        causes = "; ".join(f"{e.which}: {e.reason}" for e in excluded if e.kind == "volumes")
        raise UserError(
            f"{run.path}: every response falls on bad volumes ({causes}). Check its "
            "preprocessing, or leave the run out."
        )

    nuisance = read_confounds(confounds, how.confounds, len(run.data)) if confounds else None
    series = replace(extract_rois(run, how.areas, bad), start_time=None)  # `times` has it now
    terms, trend = zscore_in_place(series, how.detrend_order, nuisance, bad)
    responses, rows = windows(series, times[usable], how.lag_seconds, how.window)
    drift, _ = windows(replace(series, data=terms), times[usable], how.lag_seconds, how.window)
    return Prepared(series, usable, times[usable], responses, rows, excluded, drift, trend)


def prepare_betas(run: Bold, maps: np.ndarray, how: Preparation) -> Prepared:
    """`maps` (N,) numbers each showing's map. No lag, window or detrending applies to betas.

    Each vertex is z-scored over the file, and a map stands at every lag of its window.
    """
    empty = ~np.isfinite(run.data).any(axis=1) | ~run.data.any(axis=1)
    usable = ~empty[maps]
    scored = extract_rois(run, how.areas, empty)
    zscore_in_place(scored, 0, None, empty)
    distinct, rows = np.unique(maps[usable], return_inverse=True)
    lost = Excluded("clips", _where(~usable), "the map is empty", int((~usable).sum()))
    return Prepared(
        replace(scored, data=scored.data[:0]),
        usable,
        np.zeros((usable.sum(), 2)),
        scored.data[distinct],
        rows[:, None].repeat(2 * how.window + 1, axis=1),
        [lost] if lost.clips else [],
        np.zeros((len(distinct), how.detrend_order), np.float32),
        np.zeros((how.detrend_order, run.data.shape[1]), np.float32),
    )


def clips_covered(run: Bold, onset: float, lag: float) -> int:
    """How many consecutive clips, from `onset` on, have their response before the scan ends."""
    start = onset + slice_time_shift(run.tr, run.start_time)
    seconds = len(run.data) * run.tr - lag - start + SLACK_SECONDS
    return max(0, int(seconds // CLIP_SECONDS))


def _within_scan(run: Bold, times: np.ndarray, lag: float) -> np.ndarray:
    """Which showings are `covered`. Refuses if none is."""
    if not len(times):
        raise UserError(
            f"{run.path}: too short. Its {len(run.data)} volumes of {run.tr:g} s hold no clip's "
            f"response at a lag of {lag:g} s. Check `onset` and `tr`."
        )
    within = covered(len(run.data), run.tr, times, lag)
    if not within.any():
        check_span(run.path, len(run.data), run.tr, times, lag)
    return within


def _faults(
    run: Bold, spans: np.ndarray, how: Preparation, confounds: Path | None
) -> dict[str, np.ndarray]:
    """The bad volumes by cause, from the data and then from the confounds table."""
    first = int((spans.min() + SLACK_SECONDS) // run.tr)
    last = int((spans.max() - SLACK_SECONDS) // run.tr)
    faults = bad_volumes(run.data, slice(first, last + 1))
    if confounds:
        flagged = flagged_volumes(confounds, how.confounds, len(run.data))
        found = np.any(list(faults.values()), axis=0)
        faults["flagged as non-steady-state in the confounds table"] = flagged & ~found
    return faults


def _listed(
    faults: dict[str, np.ndarray], outside: np.ndarray, spoilt: np.ndarray
) -> list[Excluded]:
    lost = {
        "the response lies outside the scan": outside,
        "the response falls mostly on bad volumes": spoilt,
    }
    volumes = [Excluded("volumes", _where(mask), cause) for cause, mask in faults.items()]
    clips = [Excluded("clips", _where(mask), why, int(mask.sum())) for why, mask in lost.items()]
    return [each for each in volumes + clips if each.which]


def _where(mask: np.ndarray) -> str:
    return ranges(np.flatnonzero(mask).tolist())
