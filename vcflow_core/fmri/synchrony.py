"""Whether each run is in sync with the other runs that show its clips, and of the same film.

A run is compared with the sum of the others at every shift in time. Most shifts are wrong, so
their spread measures chance, with the autocorrelation and spatial smoothness of these very data.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vcflow_core.fmri.atlas import visual_vertices
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.timing import STEP_SECONDS, covered, means_over

OUT_OF_SYNC_SECONDS = 4
NEAR_SECONDS = 16  # where the best lag is sought if no shift stands out
FEWEST_CLIPS = 8  # that a verdict may rest on
MAD_TO_SD = 1.4826

# In standard deviations of chance.
CLEAR = 6  # an agreement that is no accident
BETTER = 3  # by which a shift must beat none
ABSENT = 2.5  # an agreement that may be one
EXPECTED = 8  # an agreement that could not have been missed

WEAKEST = 0.2  # of the others' agreement with each other, that a noisy person may still have
SAME_FILM = 0.5  # of it, from which a shift explains the run


@dataclass(frozen=True)
class ShownRun:
    clips: np.ndarray  # int (n,), the same number for the same clip in every run
    times: np.ndarray  # (n, 2), in the seconds of the series
    load: Callable[[], Bold]  # the z-scored series


@dataclass(frozen=True)
class Verdict:
    """The numbers are None where no other run shows the clips."""

    agreement: float | None = None  # the mean cosine with the sum of the other runs' responses
    best_agreement: float | None = None  # the same at the best lag
    best_lag_seconds: float | None = None
    out_of_sync: bool = False
    fault: str | None = None  # why the run must not be used, and the remedy


class Sums:
    """Responses added up for each clip."""

    def __init__(self) -> None:
        self.total: dict[int, np.ndarray] = {}
        self.tally: dict[int, np.ndarray] = {}  # showings; pairs within a run; their products

    @classmethod
    def of(cls, runs: Iterable[ShownRun], lag: float) -> Self:
        sums = cls()
        for run in runs:
            sums.add(run.clips, means_over(run.load(), run.times + lag))
        return sums

    def add(self, clips: Sequence[int] | np.ndarray, responses: np.ndarray) -> None:
        """One run's responses (n, V)."""
        for clip in np.unique(clips).tolist():
            repeats = responses[np.equal(clips, clip)]
            total = repeats.sum(axis=0, dtype=np.float32)
            tally = np.array([len(repeats), len(repeats) ** 2, total @ total])
            self.total[clip] = self.total.get(clip, 0) + total
            self.tally[clip] = self.tally.get(clip, 0) + tally

    def rows(self, clips: Iterable[int]) -> np.ndarray:
        """The sum (n, 8921) for each of these clips; zero where there is none."""
        nothing = np.zeros(len(visual_vertices()), np.float32)
        return np.stack([self.total.get(clip, nothing) for clip in clips])


@dataclass(frozen=True)
class _Others:
    """The other runs' responses to those n showings of a run that have any."""

    times: np.ndarray  # (n, 2), when this run showed them
    total: np.ndarray  # (n, V)
    count: np.ndarray  # (n,)
    products: np.ndarray  # (m,), mean dot product between two other runs, for clips that have two

    def mean(self) -> np.ndarray:
        """What every clip evokes alike, which says nothing of timing or of the film."""
        return np.asarray(self.total.sum(axis=0) / np.float32(self.count.sum()))

    def centred(self) -> np.ndarray:
        return np.asarray(self.total - self.count.astype(np.float32)[:, None] * self.mean())

    def mutual(self) -> tuple[float, bool] | None:
        """The covariance of two other runs, and whether it is clear. None if there are no two."""
        if len(self.products) < FEWEST_CLIPS:
            return None
        covariance = float(self.products.mean() - self.mean() @ self.mean())
        error = self.products.std() / np.sqrt(len(self.products))
        return covariance, bool(covariance > CLEAR * error)


@dataclass(frozen=True)
class _Profile:
    """A run's covariance with one other showing, summed over vertices, at each of S shifts."""

    shifts: np.ndarray  # (S,), seconds added to the lag
    covariance: np.ndarray  # (S,)
    chance: np.ndarray  # (S,), its standard deviation at a wrong shift

    @property
    def zero(self) -> int:
        """The index of no shift."""
        return int(np.abs(self.shifts).argmin())


def compare_runs(runs: Sequence[ShownRun], lag: float, sums: Sums | None = None) -> list[Verdict]:
    """A verdict on each run. `sums`, if given, hold these runs and all to compare them with."""
    sums = sums or Sums.of(runs, lag)
    return [_judge(run, sums, lag) for run in runs]


def _judge(run: ShownRun, sums: Sums, lag: float) -> Verdict:
    series = run.load()
    others = _others(run, means_over(series, run.times + lag), sums)
    if len(others.times) < 2:
        return Verdict()
    profile = _profile(series, others, lag)
    score = profile.covariance / profile.chance
    best = int(score.argmax())
    moved = _beats_no_shift(series, others, lag, profile, best)
    if not moved:
        best = int(np.where(np.abs(profile.shifts) <= NEAR_SECONDS, score, -np.inf).argmax())
    best_lag = lag + float(profile.shifts[best])
    out_of_sync, fault = _diagnose(profile, best, moved, others)
    agreement, best_agreement = (_cosine(series, others, each) for each in (lag, best_lag))
    return Verdict(agreement, best_agreement, best_lag, out_of_sync, fault)


def _others(run: ShownRun, responses: np.ndarray, sums: Sums) -> _Others:
    own = Sums()
    own.add(run.clips, responses)
    tally = np.array([sums.tally[clip] - own.tally[clip] for clip in run.clips]).reshape(-1, 3)
    shared = tally[:, 0] > 0
    count, pairs_within, products_within = tally[shared].T
    total = np.empty((len(count), responses.shape[1]), np.float32)
    for row, clip in enumerate(np.asarray(run.clips)[shared]):
        total[row] = sums.total[clip] - own.total[clip]
    pairs = count**2 - pairs_within
    products = np.einsum("nv,nv->n", total, total) - products_within
    return _Others(run.times[shared], total, count, products[pairs > 0] / pairs[pairs > 0])


def _profile(series: Bold, others: _Others, lag: float) -> _Profile:
    """From one product of clips by volumes, summed along its diagonals."""
    edges = series.tr * np.arange(len(series.data) + 1)
    reach = int(edges[-1] // STEP_SECONDS)
    shifts = STEP_SECONDS * np.arange(-reach, reach + 1)
    centred = others.centred()
    clips = zip(others.times + lag, others.count, centred, centred @ series.data.T, strict=True)
    sums = np.zeros((4, len(shifts)))
    for span, count, reference, products in clips:
        moved = span + shifts[:, None]
        fits = covered(len(series.data), series.tr, moved, 0)
        integral = np.r_[0, series.tr * products.cumsum(dtype=float)]
        start, stop = np.interp(moved.T, edges, integral)
        sums[0] += fits * (stop - start) / (span[1] - span[0])
        sums[1:] += np.outer([count, reference @ reference, 1], fits)

    enough = (sums[3] >= min(FEWEST_CLIPS, len(others.times))) | (shifts == 0)
    product, showings, power, _ = sums[:, enough]
    size = np.sqrt(power).clip(min=1e-12)
    spread = MAD_TO_SD * np.median(np.abs(product / size))
    return _Profile(shifts[enough], product / showings, max(spread, 1e-12) * size / showings)


def _beats_no_shift(
    series: Bold, others: _Others, lag: float, profile: _Profile, best: int
) -> bool:
    """Whether the best shift is large, no accident, and clearly better than none."""
    if abs(profile.shifts[best]) < OUT_OF_SYNC_SECONDS or len(others.times) < FEWEST_CLIPS:
        return False
    stated, peak = profile.covariance[[profile.zero, best]]
    chance = profile.chance[best]
    if peak > CLEAR * chance and peak - stated > BETTER * chance:
        return True
    # In a short run with a strong signal, chance is mostly the film resembling itself.
    mutual, clear = others.mutual() or (0, False)
    if not clear or peak < SAME_FILM * mutual or stated > SAME_FILM * mutual:
        return False
    return bool(peak - stated > CLEAR * _noise(series, others, lag + profile.shifts[best]))


def _noise(series: Bold, others: _Others, lag: float) -> float:
    """Chance, for what is left of the responses at this lag once the others' are regressed out."""
    fits = covered(len(series.data), series.tr, others.times, lag)
    reference = others.centred()[fits]
    own = means_over(series, others.times[fits] + lag)
    own -= reference * (np.vdot(own, reference) / np.vdot(reference, reference))
    products = own @ reference.T
    circular = [products.trace(k) + products.trace(k - len(own)) for k in range(1, len(own))]
    return float(np.std(circular) / others.count[fits].sum())


def _diagnose(
    profile: _Profile, best: int, moved: bool, others: _Others
) -> tuple[bool, str | None]:
    """Whether the run is out of sync, and its fault."""
    stated, peak = profile.covariance[[profile.zero, best]]
    chance, shift = profile.chance[profile.zero], profile.shifts[best]
    when = f"{abs(shift):g} s {'later' if shift > 0 else 'earlier'}"
    among_others = others.mutual()
    if among_others is None and moved:
        return True, (
            f"it or the only other run of its clips is out of sync: its responses come {when} "
            "than that run's. Correct the `onset` that is wrong, or leave that run out."
        )
    if among_others is None:
        return False, None

    mutual, clear = among_others
    if stated >= mutual:  # any odd run is among the others
        return False, None
    absent = stated < min(ABSENT * chance, WEAKEST * mutual)
    foreign = clear and absent and mutual > EXPECTED * chance
    if moved and (peak > SAME_FILM * mutual or not foreign):
        return True, (
            f"out of sync: its responses come {when} than in the other runs of its clips. "
            f"Change its `onset` by {shift:+g} s, or leave it out."
        )
    if foreign:
        return False, (
            "seems to be of another film: the other runs of its clips agree with each other, and "
            "it agrees at no shift. Check its `stimulus`, `events` and `tr`, or leave it out."
        )
    return False, None


def _cosine(series: Bold, others: _Others, lag: float) -> float:
    """The mean over the clips whose response at this lag is within the scan."""
    fits = covered(len(series.data), series.tr, others.times, lag)
    own, theirs = means_over(series, others.times + lag), others.total
    pairs = (own, theirs), (own, own), (theirs, theirs)
    product, *powers = (np.einsum("nv,nv->n", a, b)[fits] for a, b in pairs)
    return round(float((product / np.sqrt(np.prod(powers, axis=0)).clip(min=1e-12)).mean()), 4)
