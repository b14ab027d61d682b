"""Resampling between registered spheres, as sparse weights."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import ConvexHull, KDTree

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import FSAVERAGE, check_mesh, read_mesh, visual_vertices_of

CANDIDATES = (4, 32, 256)  # the nearest triangles tried; more for the points that are in none
MARGIN = 0.1  # radians; over twice the longest edge of fsaverage5


def on_unit_sphere(points: np.ndarray) -> np.ndarray:
    centred = points - (points.max(axis=0) + points.min(axis=0)) / 2
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def barycentric(points: np.ndarray, mesh: np.ndarray, triangles: np.ndarray) -> csr_array:
    """Each point as a mean of the corners of its triangle: (points, vertices of the mesh)."""
    tree = KDTree(mesh[triangles].mean(axis=1), balanced_tree=False)
    corners, weights = np.empty(points.shape, int), np.empty(points.shape)
    pending = np.arange(len(points))
    for count in CANDIDATES:
        near = triangles[tree.query(points[pending], count)[1]]  # (pending, count, 3)
        normals = np.cross(mesh[near[..., [1, 2, 0]]], mesh[near[..., [2, 0, 1]]])
        shares = np.einsum("pkcx,px->pkc", normals, points[pending])
        shares /= shares.sum(axis=2, keepdims=True) + 1e-30
        best = np.arange(len(pending)), shares.min(axis=2).argmax(axis=1)
        corners[pending], weights[pending] = near[best], shares[best]
        pending = pending[shares[best].min(axis=1) < -1e-6]
    rows = np.repeat(np.arange(len(points)), 3)
    entries = weights.clip(0).ravel(), (rows, corners.ravel())
    return _normalised(csr_array(entries, (len(points), len(mesh))))


@lru_cache(maxsize=6)
def fsaverage_weights(
    source: Path, target: Path, side: str, vertices: int
) -> tuple[np.ndarray, csr_array]:
    """The fsaverage vertices that are used, and their weights (visual vertices of a side, used).

    A coarser mesh is interpolated. Of a finer one, each vertex is shared out among the corners of
    its fs_LR triangle, so that none is lost, as in Workbench's ADAP_BARY_AREA.
    """
    (old, _), (new, triangles) = read_mesh(source, side), read_mesh(target, side)
    check_mesh(target, len(new))
    if len(old) != max(FSAVERAGE):
        raise UserError(f"{source}: has {len(old):,} vertices. Give fsaverage's 164k sphere.")
    old = on_unit_sphere(old)[:vertices]  # fsaverage5 and 6 are its first vertices
    new, visual = on_unit_sphere(new), visual_vertices_of(side)
    distance = KDTree(new[visual]).query(old, distance_upper_bound=MARGIN)[0]
    near = np.flatnonzero(distance < MARGIN)
    if vertices > len(new):
        weights = _normalised(csr_array(barycentric(old[near], new, triangles).T)[visual])
    else:
        weights = barycentric(new[visual], old[near], _triangulated(old[near]))
    used = np.unique(weights.indices)
    return near[used], weights[:, used].astype(np.float32)


def _triangulated(patch: np.ndarray) -> np.ndarray:
    """On a sphere, the faces of the convex hull are the Delaunay triangles."""
    return ConvexHull(patch).simplices


def _normalised(weights: csr_array) -> csr_array:
    return csr_array(weights.multiply(1 / weights.sum(axis=1)[:, None]))


def weighted_means(weights: csr_array, values: np.ndarray) -> np.ndarray:
    """(volumes, sources) to (volumes, targets).

    A source that is NaN in most volumes is left out, and a target that loses half its weight so
    is NaN. Other NaNs are passed on, so that a bad volume stays one bad volume.
    """
    known = np.isfinite(values).mean(axis=0) >= 0.5
    share = weights @ known.astype(np.float32)
    total = weights @ np.where(known, values, 0).T
    return np.asarray(total.T / np.where(share > 0.5, share, np.nan))
