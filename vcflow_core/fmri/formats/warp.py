"""ITK's composite transforms, as ANTs and fMRIPrep write them, applied to points."""

from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.formats.extras import needing

MARGIN = 8  # voxels; a cubic spline does not feel an edge that is this far off


def check_transform(path: Path) -> None:
    """Without reading its field."""
    with needing("spaces", path):
        import h5py
        import nitransforms  # noqa: F401
    with reading(path, "an ITK transform"), h5py.File(path) as file:
        if len(file.get("TransformGroup", ())) < 2:
            raise UserError(f"{path}: holds no composite transform. Give fMRIPrep's own file.")


def warp(path: Path, points: np.ndarray) -> np.ndarray:
    """Points (n, 3), in RAS mm, from the space of the transform's `to-` into that of `from-`."""
    from nitransforms.io.base import TransformIOError
    from nitransforms.io.itk import ITKCompositeH5, ITKLinearTransform
    from nitransforms.nonlinear import DenseFieldTransform

    with reading(path, "an ITK transform", KeyError, TransformIOError):
        for step in reversed(ITKCompositeH5.from_filename(path)):  # ITK applies the last one first
            if isinstance(step, ITKLinearTransform):
                points = apply_affine(step.to_ras(), points)
            else:
                points = DenseFieldTransform(_cropped(step, points)).map(points)
    return points


def _cropped(field: Any, points: np.ndarray) -> Any:
    """The part of a displacement field around the points, which saves most of the time."""
    voxels = apply_affine(np.linalg.inv(field.affine), points)
    starts = (voxels.min(axis=0) - MARGIN).clip(0).astype(int)
    stops = (voxels.max(axis=0) + MARGIN + 1).clip(0).astype(int)
    return field.slicer[tuple(map(slice, starts, stops))]
