"""A pair of GIFTI or MGH files on fs_LR 32k or fsaverage, named by the left one."""

import re
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import FSAVERAGE, HEMISPHERE, visual_vertices_of
from vcflow_core.fmri.formats.gifti import Gifti
from vcflow_core.fmri.formats.hemispheres import SIDES, right_of
from vcflow_core.fmri.formats.mgh import Mgh
from vcflow_core.fmri.formats.templates import fetched, sphere_files

# Other templates have as many vertices as fsaverage: fs_LR 164k, onavg, CIVET and fsaverage_sym.
ANOTHER_MESH = re.compile(
    r"space-(?!fsaverage|fsavg|fs[567])|fs_?LR|onavg|civet|fsaverage_?(sym|LR)", re.IGNORECASE
)
SAYS_FSAVERAGE = re.compile(r"fsaverage|fsavg|\.mg[hz]$|(?<![a-z0-9])lh(?![a-z0-9])", re.IGNORECASE)


class Pair:
    def __init__(self, path: Path, surfaces: Path | None) -> None:
        left = _open(path, "Left")
        _check_mesh(path, left.vertices)
        right = _open(right_of(path), "Right")
        for what in ("volumes", "vertices"):
            if getattr(left, what) != getattr(right, what):
                raise UserError(
                    f"{path}: has {getattr(left, what):,} {what}, but {right.path.name} has "
                    f"{getattr(right, what):,}. Give the two halves of one run."
                )
        self.halves, self.volumes, self.tr = (left, right), left.volumes, left.tr
        otherwise = "give a folder with HCP's resample_fsaverage spheres as `surfaces`"
        needed = sphere_files(surfaces) if left.vertices in FSAVERAGE else []
        self.spheres = [fetched(sphere, path, otherwise) for sphere in needed]

    def read(self) -> np.ndarray:
        return np.hstack([self._read_half(index) for index in (0, 1)])

    def _read_half(self, index: int) -> np.ndarray:
        half, side = self.halves[index], SIDES[index]
        if not self.spheres:
            return half.read(visual_vertices_of(side))
        from vcflow_core.fmri.formats.resampling import fsaverage_weights, weighted_means  # scipy

        used, weights = fsaverage_weights(*self.spheres[index::2], side, half.vertices)
        return weighted_means(weights, half.read(used))


def _open(path: Path, side: str) -> Gifti | Mgh:
    return Gifti(path, side) if path.suffix.lower() == ".gii" else Mgh(path)


def _check_mesh(path: Path, vertices: int) -> None:
    if vertices == HEMISPHERE:
        return
    if vertices not in FSAVERAGE or ANOTHER_MESH.search(path.name):
        raise UserError(
            f"{path}: its mesh of {vertices:,} vertices is not fs_LR 32k or fsaverage (5, 6 or 7). "
            "Resample it with wb_command, or run fMRIPrep with `--cifti-output 91k`."
        )
    if vertices == max(FSAVERAGE) and not SAYS_FSAVERAGE.search(path.name):
        raise UserError(
            f"{path}: both fsaverage and fs_LR 164k have its {vertices:,} vertices. Put "
            "`space-fsaverage` in the pair's names, or resample it to fs_LR 32k with wb_command."
        )
