"""Movies of objects gliding over scenes, cut from the photographs that scikit-image ships."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage import data

SIDE, FPS, SHOT_SECONDS = 128, 3, 4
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
    pairs, shot_frames = combinations(test), SHOT_SECONDS * FPS
    rounds = -(-seconds // (SHOT_SECONDS * len(pairs)))
    shots = np.concatenate([random.permutation(pairs) for _ in range(rounds)])
    disc = Image.new("L", (OBJECT_SIDE, OBJECT_SIDE))
    ImageDraw.Draw(disc).ellipse((0, 0, OBJECT_SIDE - 1, OBJECT_SIDE - 1), fill=255)

    frames = []
    for thing, scene in shots:
        for corner in _path(shot_frames, random):
            frame = _photo(*SCENES[scene], SIDE).copy()
            frame.paste(_photo(*OBJECTS[thing], OBJECT_SIDE), tuple(corner), disc)
            frames.append(np.asarray(frame))
    objects, scenes = np.repeat(shots, shot_frames, axis=0)[: seconds * FPS].T
    return Movie(np.stack(frames[: seconds * FPS]), objects, scenes)


def _path(frames: int, random: np.random.Generator) -> np.ndarray:
    """The object's corner (frames, 2) along a straight line that crosses much of the picture."""
    room = SIDE - OBJECT_SIDE
    while True:
        start, end = random.uniform(-6, room + 6, (2, 2))
        if np.linalg.norm(end - start) > 0.9 * room:
            return np.linspace(start, end, frames).round().astype(int)
