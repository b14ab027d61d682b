"""A few hundred bytes for each frame, which re-encoding and rescaling hardly change."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

SIDE = 12  # of a thumbnail
UNIT = 24  # steps of int8 to one standard deviation of a thumbnail
PIXELS, CONTRAST, DETAILED = slice(0, -2), -2, -1  # the parts of a signature
BLACK = 28  # the brightest level of a bar, a wrong colour range included
GRID = 32  # points a side at which bars and tones are looked for
TONE = 3  # grey levels by which a flat area may vary
RINGING = 0.03  # share of a picture's range by which it may vary beside an edge
DETAIL = 0.01  # share of a picture that must lie outside its two commonest tones


def signatures(clips: np.ndarray) -> np.ndarray:
    """From uint8 (n, F, S, S, 3) to int8 (n, F, 434).

    Each holds a thumbnail of zero mean and unit contrast, without black bars; its contrast
    in grey levels; and whether the frame is more than a two-tone graphic.
    """
    found = np.empty((*clips.shape[:2], 3 * SIDE**2 + 2), np.int8)
    for clip, signature in zip(clips, found, strict=True):
        picture = _without_bars(clip)
        small = _thumbnails(picture)
        small -= small.mean(axis=(1, 2), keepdims=True)
        small = small.reshape(len(clip), -1)
        contrast = small.std(axis=1, keepdims=True)
        signature[:, PIXELS] = (UNIT * small / contrast.clip(min=1)).round().clip(-127, 127)
        signature[:, CONTRAST] = contrast[:, 0]
        signature[:, DETAILED] = _detailed(picture)
    return found


def _spaced(size: int) -> np.ndarray:
    return (2 * np.arange(GRID) + 1) * size // (2 * GRID)


def _without_bars(clip: np.ndarray) -> np.ndarray:
    green, stride = clip[..., 1], max(1, clip.shape[1] // GRID)
    top = _bar(green[:, :, ::stride])
    left = _bar(green[:, ::stride].swapaxes(1, 2))
    return clip[:, top : clip.shape[1] - top, left : clip.shape[2] - left]


def _bar(green: np.ndarray) -> int:
    """How many black rows lie above and below a picture that has a straight, lit edge."""
    lit = (green.copy() > BLACK).any(axis=0).mean(axis=1)
    lit = np.maximum(lit, lit[::-1])
    rows = int(np.argmax(lit > 0))
    return rows if rows < len(lit) / 3 and lit[rows : rows + 2].max() > 0.6 else 0


def _thumbnails(clip: np.ndarray) -> np.ndarray:
    frames, height, width, _ = clip.shape
    rows = _shrinking(height) @ clip.reshape(frames, height, -1).astype(np.float32)
    return np.asarray(_shrinking(width) @ rows.reshape(frames, SIDE, width, 3))


@cache
def _shrinking(size: int) -> np.ndarray:
    """The weights (SIDE, size) of a triangular filter."""
    centres = (np.arange(size) + 0.5) * SIDE / size - 0.5
    weights = (1 - np.abs(centres - np.arange(SIDE)[:, None])).clip(min=0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _detailed(clip: np.ndarray) -> np.ndarray:
    """Whether each frame has more than two tones, the thin edges between them aside."""
    points = clip[:, _spaced(clip.shape[1])[:, None], _spaced(clip.shape[2])]
    grey = (points @ np.array([0.3, 0.59, 0.11], np.float32)).astype(int)
    bins = grey + 256 * np.arange(len(clip))[:, None, None]
    leeway = TONE + RINGING * np.ptp(grey, axis=(1, 2), keepdims=True)
    rest = np.ones(grey.shape, bool)
    for _ in range(2):
        counts = np.bincount(bins[rest], minlength=256 * len(clip)).reshape(-1, 256)
        tone = gaussian_filter1d(counts, TONE, output=float).argmax(axis=1)
        rest &= np.abs(grey - tone[:, None, None]) > leeway
    for _ in range(2):  # erosion by 3 x 3 points
        rest = (rest[:, :-2] & rest[:, 1:-1] & rest[:, 2:]).swapaxes(1, 2)
    return np.asarray(rest.mean(axis=(1, 2)) > DETAIL)
