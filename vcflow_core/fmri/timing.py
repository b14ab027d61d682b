"""The one rule that pairs BOLD with what was shown.

Volume i covers [i TR, (i + 1) TR), and the response to something shown over [a, b) is the
overlap-weighted mean of the volumes over [a + lag, b + lag).
"""

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold

STEP_SECONDS = 2  # between the lags of a window
SLACK_SECONDS = 1e-3  # headers round the TR to float32
BLOCK = 64  # spans that are averaged at a time, to save memory


def slice_time_shift(tr: float, start_time: float | None) -> float:
    """Seconds to add to every onset.

    After slice-timing correction volume i stands for i TR + StartTime, and ours for (i + 0.5) TR.
    """
    return 0.0 if start_time is None else tr / 2 - start_time


def covered(volumes: int, tr: float, shown: np.ndarray, lag: float) -> np.ndarray:
    """Which showings (N, 2) have their whole response within the scan, bool (N,).

    `shown` is in the seconds of the series, so it includes any `slice_time_shift`.
    """
    start, stop = (shown + lag).T
    return np.asarray((start >= -SLACK_SECONDS) & (stop <= volumes * tr + SLACK_SECONDS))


def check_span(path: str, volumes: int, tr: float, shown: np.ndarray, lag: float) -> None:
    """Refuses unless every showing is `covered`."""
    first, last = shown.min() + lag, shown.max() + lag
    if first < -SLACK_SECONDS:
        raise UserError(
            f"{path}: with a lag of {lag:g} s the first response comes {-first:g} s before the "
            "scan starts. Check `onset`."
        )
    if last > volumes * tr + SLACK_SECONDS:
        raise UserError(
            f"{path}: too short. Its {volumes} volumes of {tr:g} s end at {volumes * tr:g} s, but "
            f"with a lag of {lag:g} s the responses last until {last:g} s. Check `onset` and `tr`, "
            "or trim the stimulus."
        )


def windows(run: Bold, shown: np.ndarray, lag: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The responses at K = 2 steps + 1 lags, 2 s apart. Beyond the scan, its end stands in.

    Neighbouring clips share most of them, so this gives the distinct responses (m, 8921), and
    which of those each thing shown has (n, K).
    """
    lags = lag + STEP_SECONDS * np.arange(-steps, steps + 1)
    spans = (shown[:, None] + lags[:, None]).reshape(-1, 2).round(9)
    distinct, rows = np.unique(spans, axis=0, return_inverse=True)
    return means_over(run, distinct), rows.reshape(len(shown), -1)


def means_over(run: Bold, spans: np.ndarray) -> np.ndarray:
    """The overlap-weighted mean of the volumes in each span (n, 2), in seconds."""
    start, stop = spans.T[:, :, None] / run.tr
    volume = np.floor(start) + np.arange(np.ceil((stop - start).max()) + 1)
    overlap = (np.minimum(stop, volume + 1) - np.maximum(start, volume)).clip(min=0)
    weights = (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)
    volume = volume.clip(0, len(run.data) - 1).astype(int)
    total = np.zeros((len(spans), run.data.shape[1]), np.float32)
    for first in range(0, len(spans), BLOCK):
        block = slice(first, first + BLOCK)
        for weight, index in zip(weights[block].T, volume[block].T, strict=True):
            if weight.any():
                total[block] += weight[:, None] * run.data[index]
    return total
