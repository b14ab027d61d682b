"""Quality control of one subject's scans: coverage, reliability, and whether runs are in sync."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from vcflow_core.fmri.atlas import columns_of, visual_vertices
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.timing import responses
from vcflow_core.support.areas import VISUAL_AREAS

SHIFTS = np.arange(-16, 17, 2)  # seconds added to the lag
OUT_OF_SYNC_SECONDS = 4
CLEAR = 4  # standard errors of a correlation, by which a shift must agree better than none


@dataclass
class Sums:
    """Responses added up for each clip of one stimulus."""

    total: dict[int, np.ndarray] = field(default_factory=dict)

    def add(self, clips: Iterable[int], bold: np.ndarray) -> None:
        for clip, response in zip(clips, bold, strict=True):
            self.total[clip] = self.total.get(clip, 0) + response

    def rows(self, clips: list[int]) -> np.ndarray:
        nothing = np.zeros(len(visual_vertices()), np.float32)
        return np.stack([self.total.get(clip, nothing) for clip in clips])


class VertexCorrelation:
    """Of z-scored responses with a reference, for each vertex, gathered run by run."""

    def __init__(self) -> None:
        self.moments = np.zeros((3, len(visual_vertices())))

    def add(self, bold: np.ndarray, reference: np.ndarray) -> None:
        bold = bold * reference.any(axis=1, keepdims=True)
        pairs = (bold, reference), (bold, bold), (reference, reference)
        self.moments += [np.einsum("nv,nv->v", a, b) for a, b in pairs]

    def value(self) -> np.ndarray | None:
        """None where there was nothing to compare with."""
        product, own, other = self.moments
        return product / np.sqrt(own * other).clip(min=1e-12) if other.any() else None


def by_area(values: np.ndarray) -> dict[str, float]:
    return {area: round(float(values[columns_of([area])].mean()), 4) for area in VISUAL_AREAS}


def _agreement_by_shift(
    run: Bold, times: np.ndarray, reference: np.ndarray, lag: float
) -> Iterator[np.ndarray]:
    """For each shift, the cosine with the reference of each clip that is still within the scan."""
    strength = np.linalg.norm(reference, axis=1)
    for shift in SHIFTS:
        moved = times + lag + shift
        fits = (moved[:, 0] >= 0) & (moved[:, 1] <= len(run.data) * run.tr) & (strength > 0)
        if fits.sum() < max(2, len(times) / 2):
            yield np.array([])
            continue
        bold = responses(run, times[fits], lag + shift)
        norms = np.linalg.norm(bold, axis=1) * strength[fits]
        yield np.einsum("nv,nv->n", bold, reference[fits]) / norms.clip(min=1e-12)


def synchrony(run: Bold, times: np.ndarray, reference: np.ndarray, lag: float) -> dict[str, object]:
    """The lag at which a run agrees best with the reference, the other showings of its clips."""
    cosines = dict(
        zip(SHIFTS.tolist(), _agreement_by_shift(run, times, reference, lag), strict=True)
    )
    means = {shift: float(each.mean()) for shift, each in cosines.items() if len(each)}
    if 0 not in means:
        return {
            "best_lag_seconds": None,
            "agreement": None,
            "best_agreement": None,
            "out_of_sync": False,
        }
    best = max(means, key=means.__getitem__)
    error = np.hypot(*(cosines[s].std() / np.sqrt(len(cosines[s]) - 1) for s in (0, best)))
    return {
        "best_lag_seconds": lag + best,
        "agreement": round(means[0], 4),
        "best_agreement": round(means[best], 4),
        "out_of_sync": bool(
            abs(best) >= OUT_OF_SYNC_SECONDS and means[best] - means[0] > CLEAR * error
        ),
    }
