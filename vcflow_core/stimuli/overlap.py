"""Finding clips that show the same material, by what they look like.

A k-d tree proposes similar frames. They count only in a run that keeps step in both films and
in which the picture changes, or that fills a whole file, as a photograph does.
Distances are root mean squares between thumbnails of unit contrast: 1.4 if they are unrelated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import dctn
from scipy.spatial import KDTree

from vcflow_core.stimuli.signatures import CONTRAST, DETAILED, PIXELS, SIDE, UNIT

FLAT = 3  # grey levels of contrast, under which a frame matches nothing
NOISE_LEVELS = 1.0  # grey levels by which encoding changes a thumbnail
NOISE = 0.05  # distance that rescaling and colour conversion add
FAR = 0.6  # distance beyond which frames never match
IMAGE_FAR = 0.18  # and beyond which an image never does
NEIGHBOURS = 3
GRAPHIC_CLIPS = 15  # two-tone graphics recur by chance, so they need a run this long
BATCH = 512  # frames whose thumbnails stay in the processor's cache

Span = tuple[np.ndarray, np.ndarray]  # earlier and later frames


@dataclass(frozen=True)
class Clips:
    signatures: np.ndarray  # (n, F, D)
    files: np.ndarray  # (n,), a number for each file
    numbers: np.ndarray  # (n,), each clip's place in its file

    @classmethod
    def named(cls, signatures: np.ndarray, names: Sequence[tuple[str, int]]) -> Self:
        """From each clip's file and number."""
        files, numbers = zip(*names, strict=True)
        return cls(signatures, np.unique(files, return_inverse=True)[1], np.array(numbers))


class _Timeline:
    """All frames in the order shown. A stretch is consecutive clips; an image is one frame."""

    def __init__(self, clips: Clips) -> None:
        count, self.rate, _ = clips.signatures.shape
        order = np.lexsort((clips.numbers, clips.files))
        starts = _breaks(clips.files[order], clips.numbers[order] - np.arange(count))
        stretch = starts.cumsum() - 1
        still = (clips.signatures == clips.signatures[:, :1]).all(axis=(1, 2))[order]
        image = still & (np.bincount(stretch)[stretch] == 1)
        place, frame = np.nonzero(~image[:, None] | (np.arange(self.rate) == 0))
        self.clip, stretch = order[place], stretch[place]
        self.first = stretch.searchsorted(stretch)
        self.length = np.bincount(stretch)[stretch]
        rows = clips.signatures[self.clip, frame]
        self.pixels, self.detailed = rows[:, PIXELS], rows[:, DETAILED] > 0
        self.visible = rows[:, CONTRAST] >= FLAT
        self.noise = NOISE + NOISE_LEVELS / rows[:, CONTRAST].clip(min=1)
        self.all = np.arange(len(rows))
        self.before, self.after = self.moved(self.all, -1), self.moved(self.all, 1)
        self.step = _distance(self, self.all, self, self.after)
        # How badly a frame is predicted by its neighbours, and so by a copy sampled in between.
        jerk = _distance(self, self.all, self, self.before, self.after)
        self.jerk = (jerk[self.before] + jerk + jerk[self.after]) / 3

    def moved(self, frames: np.ndarray, by: np.ndarray | int) -> np.ndarray:
        """The frames that much later, or the nearest in the same stretch."""
        first = self.first[frames]
        return np.asarray(np.clip(frames + by, first, first + self.length[frames] - 1))

    def keys(self, frames: np.ndarray) -> np.ndarray:
        """The lowest spatial frequencies of brightness and colour (frames, 19), rounded."""
        basis = np.eye(3 * SIDE**2, dtype=np.float32).reshape(-1, SIDE, SIDE, 3)
        waves = dctn(basis, axes=(1, 2, 3), norm="ortho") / (UNIT * SIDE * 3**0.5)
        grey = waves[:, :4, :4, 0].reshape(len(basis), -1)[:, 1:]
        chosen = np.hstack([grey, waves[:, 0, 1, 1:], waves[:, 1, 0, 1:]])
        return np.vstack([self.pixels[frames[part]] @ chosen for part in _batches(frames)]).round(2)


def find_overlap(ours: Clips, theirs: Clips) -> np.ndarray:
    """Rows (our clip, their clip), one for each of our clips that shows any of their material.

    Both sides have the same number of frames a clip.
    """
    a, b = _Timeline(ours), _Timeline(theirs)
    if not (a.visible.any() and b.visible.any()):
        return np.empty((0, 2), int)
    found = _in_runs(a, b, _proposed(a, b))
    if found.size:
        found = np.hstack([found, _in_runs(a, b, _continued(a, b, found))])
    i, j = found[:, _distance(a, found[0], b, found[1]).argsort(kind="stable")]
    clips, closest = np.unique(a.clip[i], return_index=True)
    return np.column_stack([clips, b.clip[j[closest]]])


def _proposed(a: _Timeline, b: _Timeline) -> np.ndarray:
    """Pairs of frames (2, pairs): similar ones, and those up to a clip before and after them."""
    ours, theirs = a.all[a.visible], b.all[b.visible]
    # Each key goes in once, or a frame that is often repeated would fill one leaf of the tree.
    keys, first = np.unique(b.keys(theirs), axis=0, return_index=True)
    ranks = range(1, min(NEIGHBOURS, len(keys)) + 1)
    _, nearest = KDTree(keys).query(a.keys(ours), ranks, eps=3)
    i, j = ours.repeat(len(ranks)), theirs[first[nearest.ravel()]]
    motion = np.max([a.step[i], a.step[a.before[i]], b.step[j], b.step[b.before[j]]], axis=0)
    near = _distance(a, i, b, j) < np.minimum(2 * a.noise[i] + motion, FAR)
    around = np.arange(-a.rate, a.rate + 1)
    return _shifted(a, b, np.stack([i, j])[:, near, None], around)


def _continued(a: _Timeline, b: _Timeline, found: np.ndarray) -> np.ndarray:
    """These pairs, carried on to all our other frames: still parts cannot be placed alone."""
    matched, first = np.unique(found[0], return_index=True)
    rest = np.setdiff1d(a.all, matched)
    beside = first[np.clip(matched.searchsorted(rest) - [[0], [1]], 0, len(first) - 1)]
    return np.hstack([found, _shifted(a, b, found[:, beside], rest - found[0, beside])])


def _shifted(a: _Timeline, b: _Timeline, pairs: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The pairs that much later, without those that leave their stretch."""
    i, j = pairs
    inside = (a.moved(i, by) == i + by) & (b.moved(j, by) == j + by)
    return np.asarray((pairs + by)[:, inside])


def _in_runs(a: _Timeline, b: _Timeline, pairs: np.ndarray) -> np.ndarray:
    """The pairs that lie in a convincing run."""
    offset, i = np.divmod(np.unique((pairs[1] - pairs[0]) * len(a.all) + pairs[0]), len(a.all))
    j = i + offset
    error, allowed = _mismatch(a, i, b, j)
    alike = (error < np.minimum(2 * allowed, FAR)) & a.visible[i] & b.visible[j]
    i, j, error, allowed = i[alike], j[alike], error[alike], allowed[alike]
    run = _breaks(j - i, i - np.arange(len(i)), a.first[i], b.first[j]).cumsum() - 1

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(run, values)[run]

    length, detailed = np.bincount(run)[run], a.detailed[i] & b.detailed[j]
    # Change is measured from the run's first detailed frame.
    start = np.minimum.accumulate(np.where(detailed, np.arange(len(i)), len(i) - 1)[::-1])[::-1]
    start = start[run.searchsorted(run)]
    change = _shared_change(a, (i[start], i), b, (j[start], j))
    # A dissolve from one logo into two scenes is a change too, but one that raises the error.
    rise = np.maximum(error, error[start]) - 0.9 * total(error) / length
    doubt = np.maximum(a.noise[i], a.noise[i[start]]) + rise.clip(min=0)
    scene = (length >= a.rate) & (total(detailed & (change > doubt)) > 0)
    whole = (length == np.minimum(a.length[i], b.length[j])) & (total(detailed) > 0)
    changes = total(a.step[i] > 2 * a.noise[i])
    graphic = (length >= GRAPHIC_CLIPS * a.rate) & (changes >= GRAPHIC_CLIPS)
    return np.stack([i, j])[:, (total(error) < total(allowed)) & (scene | whole | graphic)]


def _shared_change(a: _Timeline, i: Span, b: _Timeline, j: Span) -> np.ndarray:
    """The root of the inner product of both films' changes, in which their noise cancels."""
    across = _distance(a, i[0], b, j[1]) ** 2 + _distance(a, i[1], b, j[0]) ** 2
    along = _distance(a, i[0], b, j[0]) ** 2 + _distance(a, i[1], b, j[1]) ** 2
    return np.asarray(np.sqrt((across - along).clip(min=0) / 2))


def _mismatch(
    a: _Timeline, i: np.ndarray, b: _Timeline, j: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each frame is from lying between two of the other film's, and how far it may be."""
    ours, theirs = _outside(a, i, b, j), _outside(b, j, a, i)
    images = (a.length[i] == 1).astype(int) + (b.length[j] == 1)
    error = np.where(images, np.minimum(ours, theirs), (ours + theirs) / 2)
    noise = np.maximum(a.noise[i], b.noise[j])
    allowed = noise + 0.45 * (a.jerk[i] + b.jerk[j]) + NOISE * (images == 2)
    return error, np.where(images, allowed.clip(max=IMAGE_FAR), allowed)


def _outside(a: _Timeline, i: np.ndarray, b: _Timeline, j: np.ndarray) -> np.ndarray:
    """From a's frames to the range between b's and the nearer of their two neighbours."""
    # Too much lies between the two sides of a cut, for an image that has no run to confirm it.
    cut = np.where(a.length[i] == 1, FAR, np.inf)
    before = np.where(b.step[b.before[j]] < cut, b.before[j], j)
    after = np.where(b.step[j] < cut, b.after[j], j)
    return np.asarray(np.minimum(_distance(a, i, b, j, before), _distance(a, i, b, j, after)))


def _distance(a: _Timeline, i: np.ndarray, b: _Timeline, *ends: np.ndarray) -> np.ndarray:
    """From a's frames to b's, or to the range of each pixel between two of b's."""
    squares = np.empty(len(i))
    for part in _batches(i):
        pixels, one, other = a.pixels[i[part]], b.pixels[ends[0][part]], b.pixels[ends[-1][part]]
        nearest = np.minimum(np.maximum(pixels, np.minimum(one, other)), np.maximum(one, other))
        outside = np.subtract(pixels, nearest, dtype=np.float32)
        squares[part] = np.vecdot(outside, outside)
    return np.sqrt(squares / (3 * SIDE**2)) / UNIT


def _breaks(*columns: np.ndarray) -> np.ndarray:
    """Where any column differs from its last value, the first row included."""
    return np.asarray(np.any([np.diff(c, prepend=c[:1] - 1) for c in columns], axis=0))


def _batches(items: np.ndarray) -> list[slice]:
    return [slice(start, start + BATCH) for start in range(0, len(items), BATCH)]
