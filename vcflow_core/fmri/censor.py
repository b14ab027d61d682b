"""Finding the volumes that hold no usable signal, in scanner units or in demeaned data."""

import numpy as np

SAMPLED_VERTICES = 256  # enough to judge a whole image
MISSING_SHARE = 0.1  # of the vertices; where fewer are missing, they go and the volume stays
FEWEST_VOLUMES = 10  # from which a typical one can be told
QUANTILE = 0.75  # a volume's deviation is the one that a quarter of its vertices exceed

# Deviations from the trend, as multiples of the median volume's.
SPIKE = 7
BRIGHT = 4.5  # for the first volume
SETTLED = 2  # for those after it
TRUSTED = 3  # in fitting the trend

ABRUPT = 0.7  # of its height in one volume; a haemodynamic response rises more slowly


def bad_volumes(data: np.ndarray, used: slice = slice(None)) -> dict[str, np.ndarray]:
    """For each kind of fault, which volumes have it, bool (volumes,). No volume has two.

    Outside the `used` volumes, blank ones at the level of the data are harmless padding.
    """
    sample = np.array(data[:, :: max(1, data.shape[1] // SAMPLED_VERTICES)], float, order="C")
    finite = np.isfinite(sample)
    usual = 2 * finite.sum(axis=0) > finite.any(axis=1).sum()
    missing = (~finite[:, usual]).sum(axis=1) > MISSING_SHARE * usual.sum()
    sample = sample[:, finite[~missing].all(axis=0)]
    sample[missing] = 0
    sample = sample[:, (sample[~missing] != 0).any(axis=0)]  # zero also marks an absent vertex

    blank = ~missing & (sample == sample[:, :1]).all(axis=1)
    if (blank | missing).all():  # there is no image to compare with
        blank[:] = False
    intact = ~(missing | blank)
    deviation, brighter = _deviation(sample, intact)

    padding = blank & (deviation < SETTLED)
    padding[used] = False
    bright, spikes = np.zeros((2, len(data)), bool)
    bright[intact] = _non_steady_state(deviation[intact], brighter[intact])
    spikes[intact] = _spikes(deviation[intact])
    return {
        "missing (NaN, or censored by XCP-D)": missing,
        "blank (the same value at every vertex)": blank & ~padding,
        "bright, before the steady state": bright,
        "a spike across the image": spikes & ~bright,
    }


def _deviation(sample: np.ndarray, intact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each volume is from a robust quadratic trend, and whether it is above it."""
    if intact.sum() < FEWEST_VOLUMES or not sample.size:
        return np.zeros(len(sample)), np.zeros(len(sample), bool)
    centred = sample - np.median(sample[intact], axis=0)
    trusted = intact & (_relative_size(centred, intact) < TRUSTED)
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(sample)), 2)
    residuals = centred - design @ (np.linalg.pinv(design[trusted]) @ centred[trusted])
    residuals[np.abs(residuals) < 1e-6 * np.abs(sample[trusted]).max(axis=0)] = 0  # rounding
    return _relative_size(residuals, trusted), (residuals > 0).mean(axis=1) > 0.5


def _relative_size(residuals: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Of each volume, against the median of the typical ones. Zero for data without noise."""
    size = np.abs(residuals)
    size /= size[typical].mean(axis=0).clip(min=1e-30)
    size = np.sort(size, axis=1)[:, int(QUANTILE * size.shape[1])]
    return np.asarray(size / (np.median(size[typical]) or np.inf))


def _non_steady_state(deviation: np.ndarray, brighter: np.ndarray) -> np.ndarray:
    """A far too bright first volume, and those in which it decays."""
    decaying = np.diff(deviation, prepend=np.inf) < 0
    leading = np.logical_and.accumulate(brighter & decaying & (deviation > SETTLED))
    return np.asarray(leading & (deviation[:1] > BRIGHT))


def _spikes(deviation: np.ndarray) -> np.ndarray:
    """The stretches of gross deviation that come or go too abruptly to be a response."""
    spikes = deviation > SPIKE
    steps = np.abs(np.diff(deviation, prepend=deviation[:1], append=deviation[-1:]))
    edges = np.flatnonzero(np.diff(spikes, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        height = deviation[start:stop].max() - 1
        spikes[start:stop] = steps[start : stop + 1].max() > ABRUPT * height
    return spikes
