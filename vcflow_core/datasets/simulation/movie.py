"""Movies of objects gliding over scenes, cut from the photographs that scikit-image ships."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage import data

SIDE, FPS, SHOT_SECONDS = 128, 3, 10
OBJECT_SIDE = 60
# Photograph, box (left, top, right, bottom), and for a grey one the colours of black and white.
OBJECTS = (
    ("chelsea", (110, 20, 390, 300), None),
    ("astronaut", (130, 20, 320, 210), None),
    ("coffee", (130, 0, 470, 340), None),
    ("retina", (20, 20, 1390, 1390), None),
    ("coins", (303, 13, 367, 77), ("#403000", "#ffff60")),
    ("clock", (150, 90, 275, 215), ("#000030", "#ffffff")),
)
SCENES = (
    ("rocket", (340, 0, 560, 220), None),
    ("hubble_deep_field", (100, 100, 600, 600), None),
    ("grass", (0, 0, 256, 256), ("#062a06", "#90e860")),
    ("brick", (0, 0, 256, 256), ("#500800", "#ffb090")),
    ("gravel", (0, 0, 200, 200), ("#606068", "#ffffff")),
    ("moon", (0, 0, 512, 512), ("#0050b0", "#80ffff")),
)


@dataclass(frozen=True)
class Movie:
    frames: np.ndarray  # uint8 (T, SIDE, SIDE, 3)
    objects: np.ndarray  # (T,), which of OBJECTS
    scenes: np.ndarray  # (T,), which of SCENES

    def take(self, frames: np.ndarray) -> "Movie":
        return Movie(self.frames[frames], self.objects[frames], self.scenes[frames])


@cache
def _photo(name: str, box: tuple[int, ...], tint: tuple[str, str] | None, side: int) -> Image.Image:
    left, top, right, bottom = box
    photo = Image.fromarray(getattr(data, name)()[top:bottom, left:right])
    if tint:
        photo = ImageOps.colorize(ImageOps.autocontrast(photo), *tint)
    return photo.resize((side, side), Image.Resampling.LANCZOS)


def combinations(test: bool) -> list[tuple[int, int]]:
    """Pairs of object and scene. A third are kept for the test movie."""
    pairs = product(range(len(OBJECTS)), range(len(SCENES)))
    return [pair for pair in pairs if (sum(pair) % 3 == 0) == test]


def render(seconds: int, test: bool, random: np.random.Generator) -> Movie:
    shots = _dealt(math.ceil(seconds / SHOT_SECONDS), test, random)
    pairs = np.repeat(shots, SHOT_SECONDS * FPS, axis=0)[: seconds * FPS]
    return _compose(pairs, _path(seconds, random))


def render_stills(count: int, random: np.random.Generator) -> Movie:
    """Unrelated pictures, one a frame, of the training movie's combinations."""
    corners = random.integers(SIDE - OBJECT_SIDE, size=(count, 2))
    return _compose(_dealt(count, False, random), corners)


def _dealt(count: int, test: bool, random: np.random.Generator) -> np.ndarray:
    """Combinations (count, 2) in random order, each about equally often."""
    pairs = combinations(test)
    return np.concatenate([random.permutation(pairs) for _ in range(0, count, len(pairs))])[:count]


def _compose(pairs: np.ndarray, corners: np.ndarray) -> Movie:
    disc = Image.new("L", (OBJECT_SIDE, OBJECT_SIDE))
    ImageDraw.Draw(disc).ellipse((0, 0, OBJECT_SIDE - 1, OBJECT_SIDE - 1), fill=255)
    frames = []
    for (thing, scene), corner in zip(pairs, corners, strict=True):
        frame = _photo(*SCENES[scene], SIDE).copy()
        frame.paste(_photo(*OBJECTS[thing], OBJECT_SIDE), tuple(corner), disc)
        frames.append(np.asarray(frame))
    return Movie(np.stack(frames), *pairs.T)


def _path(seconds: int, random: np.random.Generator) -> np.ndarray:
    """The object's corner (frames, 2). It swings along each axis, at a pace that wanders."""
    pace = random.uniform(1 / 30, 1 / 16, (seconds // SHOT_SECONDS + 1, 2))  # swings a second
    turns = random.random(2) + np.repeat(pace, SHOT_SECONDS * FPS, axis=0).cumsum(axis=0) / FPS
    place = 0.5 + 0.55 * np.sin(2 * np.pi * turns[: seconds * FPS])
    return np.asarray(place * (SIDE - OBJECT_SIDE)).round().astype(int)
