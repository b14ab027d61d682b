"""A template visual cortex on the fs_LR surface, and how it responds to a movie.

Early areas have receptive fields for brightness, colour, contrast and flicker, dorsal areas for
motion energy, and ventral areas prefer objects or scenes. No pretrained model is involved.
"""

from functools import cache

import numpy as np
from scipy.stats import rankdata

from vcflow_core.datasets.simulation.movie import OBJECTS, SCENES, SIDE, Movie
from vcflow_core.fmri.atlas import HEMISPHERE, columns_of, surface, visual_vertices
from vcflow_core.support.areas import VISUAL_AREAS

GRID = 16  # cells along each side of the visual field
SURROUND = 0.5  # how much of the whole field's mean suppresses a receptive field
EARLY = ("V1", "V2", "V3", "V4")
OBJECT_AREAS = ("FFC", "PIT", "V8", "VVC", "TE2p")
SCENE_AREAS = ("VMV1", "VMV2", "VMV3", "PHA1", "PHA2", "PHA3")
DORSAL = tuple(area for area in VISUAL_AREAS if area not in EARLY + OBJECT_AREAS + SCENE_AREAS)


@cache
def positions() -> np.ndarray:
    """(8921, 3) in mm, on the inflated surface, where distance follows the cortical sheet."""
    points = surface("very_inflated_MSMAll")[0][visual_vertices()]
    points[visual_vertices() >= HEMISPHERE, 0] += 200
    return points


def smooth_fields(count: int, width_mm: float, random: np.random.Generator) -> np.ndarray:
    """Gaussian random fields (count, 8921) of unit variance, from random Fourier features."""
    phases = (positions() @ random.normal(0, 1 / width_mm, (3, 128))).astype(np.float32)
    waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.float32(np.sqrt(128))
    return random.standard_normal((count, 256), np.float32) @ waves.T


def _retinotopy() -> np.ndarray:
    """Receptive-field centres (8921, 2) in [0, 1]: each area maps the opposite half-field."""
    flat = surface("flat")[0][visual_vertices(), :2]
    centres = np.zeros_like(flat)
    for area in VISUAL_AREAS:
        columns = columns_of([area])
        for right in (False, True):
            own = columns[(visual_vertices()[columns] >= HEMISPHERE) == right]
            spread = flat[own] - flat[own].mean(axis=0)
            axes = np.linalg.eigh(spread.T @ spread)[1]
            x, y = rankdata(spread @ (axes * np.sign(axes[0])), axis=0).T / len(own)
            centres[own] = np.stack([0.5 - x / 2 if right else 0.5 + x / 2, y], axis=1)
    return centres


def _cells(maps: np.ndarray) -> np.ndarray:
    """Maps (T, SIDE, SIDE) averaged into cells (T, GRID²)."""
    cell = SIDE // GRID
    pool = np.eye(GRID, dtype=np.float32).repeat(cell, axis=1) / cell
    return np.asarray(pool @ maps @ pool.T).reshape(-1, GRID**2)


def _form(frames: np.ndarray) -> list[np.ndarray]:
    red, green, blue = np.moveaxis(frames / np.float32(255), -1, 0)
    light = (red + green + blue) / 3
    contrast = np.sqrt((_cells(light**2) - _cells(light) ** 2).clip(min=0))
    maps = _cells(light), _cells(red - green), _cells(blue - (red + green) / 2), 3 * contrast
    return [each - SURROUND * each.mean(axis=1, keepdims=True) for each in maps]


def _motion(frames: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Flicker, and for each of four directions how much of it a step that way explains.

    Both are divided by the flicker of the whole field, so that a cut counts for little.
    """
    light = frames @ np.full(3, 1 / 3 / 255, np.float32)
    before = np.concatenate([light[:1], light[:-1]])
    flicker = _cells(np.abs(light - before))
    whole = 0.005 + flicker.mean(axis=1, keepdims=True)
    return flicker / whole, [
        (flicker - _cells(np.abs(light - np.roll(before, step, axis)))).clip(min=0) / whole
        for axis in (1, 2)
        for step in (-3, 3)
    ]


class Template:
    def __init__(self, random: np.random.Generator) -> None:
        self.centres = _retinotopy()
        self.form = smooth_fields(5, 5, random)
        self.direction = np.exp(smooth_fields(4, 3, random))
        self.objects = smooth_fields(len(OBJECTS), 7, random)
        self.scenes = smooth_fields(len(SCENES), 7, random)

    def respond(self, movie: Movie) -> np.ndarray:
        """Neural activity (T, 8921), before any haemodynamics."""
        activity = np.zeros((len(movie.frames), len(self.centres)), np.float32)
        flicker, energy = _motion(movie.frames)
        for areas, features, tuning, width in (
            (EARLY, [*_form(movie.frames), flicker / 8], self.form, 0.06),
            (DORSAL, energy, self.direction, 0.1),
        ):
            own = columns_of(areas)
            fields = self._fields(own, width)
            activity[:, own] = np.hstack(features) @ np.vstack(
                [fields * weight[own] for weight in tuning]
            )
        for areas, preference in (
            (OBJECT_AREAS, self.objects[movie.objects]),
            (SCENE_AREAS, self.scenes[movie.scenes]),
        ):
            activity[:, columns_of(areas)] = preference[:, columns_of(areas)]
        return activity

    def _fields(self, columns: np.ndarray, width: float) -> np.ndarray:
        """Gaussian receptive fields (GRID², vertices)."""
        y, x = (np.indices((GRID, GRID)).reshape(2, -1, 1) + 0.5) / GRID
        distance = (x - self.centres[columns, 0]) ** 2 + (y - self.centres[columns, 1]) ** 2
        fields = np.exp(-distance / (2 * width**2)).astype(np.float32)
        return np.asarray(fields / fields.sum(axis=0))
