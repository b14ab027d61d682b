"""The 256 x 256 picture of visual cortex that the ViT reads (paper, appendix B)."""

from functools import cache
from typing import Any

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import HEMISPHERE, columns_of, surface, visual_vertices
from vcflow_core.support.areas import VISUAL_AREAS

SIZE = 256
LEFT_OUT = ("IPS1", "TE2p")  # without these, the visual areas have the paper's 8,405 vertices


def mapped_columns() -> np.ndarray:
    return columns_of(area for area in VISUAL_AREAS if area not in LEFT_OUT)


def map_triangles() -> tuple[np.ndarray, np.ndarray]:
    """The flat triangles that touch the map, with the hemispheres side by side.

    Returns their corners in pixels (n, 3, 2) and as columns (n, 3), -1 where off the map.
    """
    points, triangles = surface("flat")
    column = np.full(len(points), -1)
    column[visual_vertices()[mapped_columns()]] = mapped_columns()
    triangles = triangles[(column[triangles] >= 0).any(axis=1)]

    corners, left_edge = points[triangles, :2] * (1, -1), 0.0
    for side in (triangles[:, 0] < HEMISPHERE, triangles[:, 0] >= HEMISPHERE):
        corners[side] += (left_edge, 0) - corners[side].min(axis=(0, 1))
        left_edge = corners[side, :, 0].max()
    return corners * (SIZE - 1) / corners.max(), column[triangles]


@cache
def pixel_weights() -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the columns of its triangle's corners and their barycentric weights.

    Both are (256, 256, 3). The map ends half-way to the first vertex that is not on it, and
    beyond that the weights are zero.
    """
    corners, corner_columns = map_triangles()
    reach = np.arange(int(np.ptp(corners, axis=1).max()) + 1)
    window = np.stack(np.meshgrid(reach, reach), axis=-1).reshape(-1, 2)
    pixels = np.ceil(corners.min(axis=1, keepdims=True)).astype(int) + window
    along = (pixels - corners[:, :1]) @ np.linalg.inv(corners[:, 1:] - corners[:, :1])
    shares = np.concatenate([1 - along.sum(axis=-1, keepdims=True), along], axis=-1)
    on_map = shares * (corner_columns >= 0)[:, None]
    triangle, hit = np.nonzero((shares >= 0).all(axis=-1) & (on_map.sum(axis=-1) >= 0.5))

    columns, weights = np.zeros((SIZE, SIZE, 3), int), np.zeros((SIZE, SIZE, 3), np.float32)
    x, y = pixels[triangle, hit].T
    columns[y, x] = corner_columns[triangle].clip(min=0)
    weights[y, x] = on_map[triangle, hit] / on_map[triangle, hit].sum(axis=-1, keepdims=True)
    return columns, weights


@cache
def _matrix() -> Any:
    """Sparse, (pixels, 8921)."""
    from scipy.sparse import csr_array

    columns, weights = (array.reshape(-1, 3) for array in pixel_weights())
    pixel, corner = np.nonzero(weights)
    entries = weights[pixel, corner], (pixel, columns[pixel, corner])
    return csr_array(entries, (SIZE * SIZE, len(visual_vertices())))


def flat_map(data: np.ndarray) -> np.ndarray:
    """Values on the visual vertices (n, 8921) as float32 pictures (n, 256, 256).

    Zero outside the map. A missing (NaN) vertex counts as zero, as it does for the model.
    """
    data = np.asarray(data, np.float32)
    if data.ndim != 2 or data.shape[1] != len(visual_vertices()):
        raise UserError(f"flat_map takes shape (n, {len(visual_vertices())}), not {data.shape}.")
    # Each pixel's series lies together in memory, as in a CIFTI file. Turning it would cost more
    # than making it.
    series = _matrix() @ np.where(np.isnan(data), 0, data).T
    return np.moveaxis(series.reshape(SIZE, SIZE, len(data)), -1, 0)
