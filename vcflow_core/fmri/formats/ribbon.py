"""Ribbon-weighted sampling: each vertex is a mean of the voxels between white and pial surface."""

import zlib
from functools import lru_cache
from pathlib import Path
from xml.parsers.expat import ExpatError

import numpy as np
from scipy.sparse import csr_array

from vcflow_core.errors import reading
from vcflow_core.fmri.atlas import check_mesh, read_surfaces, surface, visual_vertices
from vcflow_core.fmri.formats.names import surface_files

DEPTHS = (np.arange(6) + 0.5) / 6
# The centres of a triangle's nine equal parts, as weights of its corners.
SPOTS = (
    np.array(
        [(i, j, 9 - i - j) for i in range(1, 8) for j in range(1, 9 - i) if i % 3 == j % 3 != 0]
    )
    / 9
)


def _ribbon(surfaces: Path | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """White and pial coordinates, and the triangles."""
    if surfaces is None:
        return surface("white_MSMAll")[0], *surface("pial_MSMAll")
    files, meshes = surface_files(surfaces), []
    for left, right in (files[:2], files[2:]):
        with reading(
            left, f"a surface, with {right.name} beside it", ExpatError, zlib.error, IndexError
        ):
            meshes.append(read_surfaces(left, right))
        check_mesh(left, len(meshes[-1][0]) // 2)
    return meshes[0][0], *meshes[1]


@lru_cache(maxsize=4)
def ribbon_weights(
    shape: tuple[int, ...], affine: tuple[float, ...], surfaces: Path | None
) -> tuple[np.ndarray, csr_array]:
    """The voxels that are used, as Fortran-order indices, and their weights (8921, voxels).

    A voxel weighs by how much of it lies in the prisms over the vertex's triangles, as in
    Workbench. A row sums to the share of that volume that is inside the grid.
    """
    white, pial, triangles = _ribbon(surfaces)
    column = np.full(len(white), -1)
    column[visual_vertices()] = np.arange(len(visual_vertices()))
    triangles = triangles[(column[triangles] >= 0).any(axis=1)]

    inner, depth = white[triangles], (pial - white)[triangles]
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
