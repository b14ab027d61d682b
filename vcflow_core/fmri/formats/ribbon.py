"""Ribbon-weighted sampling: each vertex is a mean of the voxels between white and pial surface."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import (
    HEMISPHERE,
    check_mesh,
    read_mesh,
    surface,
    surface_file,
    visual_vertices,
)
from vcflow_core.fmri.formats.anatomy import Anatomy
from vcflow_core.fmri.formats.hemispheres import SIDES
from vcflow_core.fmri.formats.resampling import barycentric, on_unit_sphere
from vcflow_core.fmri.formats.warp import warp

DEPTHS = (np.arange(6) + 0.5) / 6
# The centres of a triangle's nine equal parts, as weights of its corners.
SPOTS = (
    np.array(
        [(i, j, 9 - i - j) for i in range(1, 8) for j in range(1, 9 - i) if i % 3 == j % 3 != 0]
    )
    / 9
)


@lru_cache(maxsize=2)
def _prisms(anatomy: Anatomy) -> tuple[np.ndarray, np.ndarray]:
    """The triangles that touch a visual vertex, and their corners (white and pial, n, 3, 3)."""
    if anatomy.surfaces:
        left, right = (_own(anatomy, index) for index in (0, 1))
        points = np.concatenate([left[0], right[0]], axis=1)
        triangles = np.concatenate([left[1], right[1] + HEMISPHERE])
    else:
        (white, _), (pial, triangles) = surface("white_MSMAll"), surface("pial_MSMAll")
        points = np.stack([white, pial])
    triangles = triangles[np.isin(triangles, visual_vertices()).any(axis=1)]
    if anatomy.transform:
        used = np.unique(triangles)
        points[:, used] = warp(anatomy.transform, points[:, used].reshape(-1, 3)).reshape(2, -1, 3)
    return triangles, points[:, triangles]


def _own(anatomy: Anatomy, index: int) -> tuple[np.ndarray, np.ndarray]:
    """One hemisphere on fs_LR 32k: white and pial coordinates (2, 32492, 3), and triangles."""
    paths, side = anatomy.surfaces[index::2], SIDES[index]
    (white, _), (pial, triangles) = (read_mesh(path, side) for path in paths)
    if not anatomy.spheres:
        check_mesh(paths[0], len(white))
        check_mesh(paths[1], len(pial))
        return np.stack([white, pial]), triangles
    sphere, triangles = read_mesh(anatomy.spheres[index], side)
    if not len(sphere) == len(white) == len(pial):
        raise UserError(
            f"{anatomy.spheres[index]}: has not the mesh of {paths[0].name} and {paths[1].name}. "
            "Give the files of one run of fMRIPrep."
        )
    standard, standard_triangles = read_mesh(surface_file(side[0], "sphere"), side)
    weights = barycentric(on_unit_sphere(standard), on_unit_sphere(sphere), triangles)
    return np.stack([weights @ white, weights @ pial]), standard_triangles


@lru_cache(maxsize=4)
def ribbon_weights(
    shape: tuple[int, ...], affine: tuple[float, ...], anatomy: Anatomy
) -> tuple[np.ndarray, csr_array]:
    """The voxels that are used, as Fortran-order indices, and their weights (8921, voxels).

    A voxel weighs by how much of it lies in the prisms over the vertex's triangles, as in
    Workbench. A row sums to the share of that volume that is inside the grid.
    """
    triangles, (inner, outer) = _prisms(anatomy)
    column = np.full(2 * HEMISPHERE, -1)
    column[visual_vertices()] = np.arange(len(visual_vertices()))

    depth = outer - inner
    layers = inner + DEPTHS[:, None, None, None] * depth  # (depths, triangles, corners, 3)
    normals = np.cross(layers[:, :, 1] - layers[:, :, 0], layers[:, :, 2] - layers[:, :, 0])
    volume = np.abs(np.einsum("dtx,tsx->dts", normals, SPOTS @ depth)) + 1e-9
    to_voxel = np.linalg.inv(np.reshape(affine, (4, 4)))
    voxel = np.rint(SPOTS @ layers @ to_voxel[:3, :3].T + to_voxel[:3, 3]).astype(int)
    inside = ((voxel >= 0) & (voxel < shape)).all(axis=-1)

    used, which = np.unique(
        np.ravel_multi_index(voxel[inside].T, shape, order="F"), return_inverse=True
    )
    prisms = csr_array(
        (volume[inside], (np.nonzero(inside)[1], which)), (len(triangles), len(used))
    )
    triangle, corner = np.nonzero(column[triangles] >= 0)
    touching = csr_array(
        (np.ones(len(triangle)), (column[triangles[triangle, corner]], triangle)),
        (len(visual_vertices()), len(triangles)),
    )
    whole = touching @ volume.sum(axis=(0, 2))
    return used, csr_array((touching @ prisms).multiply(1 / whole[:, None]), dtype=np.float32)
