"""The visual areas of the left hemisphere's flat map, as shapes for an SVG."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from vcflow_core.fmri.atlas import HEMISPHERE, columns_of, read_mesh, surface_file, visual_vertices
from vcflow_core.support.areas import VISUAL_AREAS

SIZE = 400  # of the drawing's longer side


@dataclass(frozen=True)
class Area:
    name: str
    path: str  # in SVG's syntax
    label: list[int]  # x and y


@dataclass(frozen=True)
class Cortex:
    size: list[int]  # width and height
    areas: list[Area]  # in the order of VISUAL_AREAS


@cache
def flat_cortex() -> Cortex:
    points, triangles = read_mesh(surface_file("L", "flat"), "Left")
    area_of = np.full(2 * HEMISPHERE, -1)
    for number, name in enumerate(VISUAL_AREAS):
        area_of[visual_vertices()[columns_of([name])]] = number
    owners = np.sort(area_of[triangles], axis=1)[:, 1]  # the median is the majority, if any

    points = points[:, :2] * (1, -1)
    drawn = points[triangles[owners >= 0].ravel()]
    extent = np.ptp(drawn, axis=0)
    points = (points - drawn.min(axis=0)) * SIZE / extent.max()
    areas = [_area(name, points, triangles[owners == n]) for n, name in enumerate(VISUAL_AREAS)]
    return Cortex(np.ceil(extent * SIZE / extent.max()).astype(int).tolist(), areas)


def _area(name: str, points: np.ndarray, triangles: np.ndarray) -> Area:
    """Its label stands at the vertex that is farthest from its border."""
    loops = [points[loop] for loop in _borders(triangles)]
    inside = points[np.unique(triangles)]
    depth = np.linalg.norm(inside[:, None] - np.concatenate(loops), axis=2).min(axis=1)
    smooth = [(loop + np.roll(loop, 1, axis=0)) / 2 for loop in loops]
    path = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in loop) + "Z" for loop in smooth)
    return Area(name, path, inside[depth.argmax()].round().astype(int).tolist())


def _borders(triangles: np.ndarray) -> Iterator[list[int]]:
    """The closed loops of vertices along the edges that only one of these triangles has."""
    edges = {edge for a, b, c in triangles.tolist() for edge in ((a, b), (b, c), (c, a))}
    following = defaultdict(list)
    for start, end in sorted(edge for edge in edges if edge[::-1] not in edges):
        following[start].append(end)
    for start in list(following):
        loop = [start]
        while following[loop[-1]]:
            loop.append(following[loop[-1]].pop())
        if len(loop) > 1:
            yield loop[:-1]
