"""The average of a clip's repeats, which has less variance than a single trial."""

import numpy as np


def trial_scale(repeats: np.ndarray | int, signal_share: float) -> np.ndarray:
    """The standard deviation of the mean of R trials, against that of one.

    With a share s of a trial's variance being signal, the mean has s + (1 - s) / R of it.
    Dividing by this restores a trial's variance, and a share of 1 leaves the plain mean.
    """
    return np.asarray(np.sqrt(signal_share + (1 - signal_share) / repeats), np.float32)


def signal_share(repeats: np.ndarray) -> float:
    """The correlation between repeats (R, ...), as an estimate of the share of signal."""
    count = len(repeats)
    kept = np.square(repeats.mean(axis=0)).mean() / np.square(repeats).mean()
    return float(np.clip((count * kept - 1) / (count - 1), 0, 1))
