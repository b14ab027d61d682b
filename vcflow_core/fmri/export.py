"""Values on the visual vertices as CIFTI-2 files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from nibabel.cifti2 import BrainModelAxis, Cifti2Image, ScalarAxis, SeriesAxis

from vcflow_core.fmri.atlas import HEMISPHERE, visual_vertices


def write_dtseries(path: Path, data: np.ndarray, tr: float) -> None:
    _write(path, data, SeriesAxis(0, tr, len(data)), "ConnDenseSeries")


def write_dscalar(path: Path, maps: Mapping[str, np.ndarray]) -> None:
    _write(path, np.stack(list(maps.values())), ScalarAxis(list(maps)), "ConnDenseScalar")


def _write(path: Path, data: np.ndarray, rows: SeriesAxis | ScalarAxis, intent: str) -> None:
    side, vertex = np.divmod(visual_vertices(), HEMISPHERE)
    left, right = (
        BrainModelAxis.from_surface(vertex[side == index], HEMISPHERE, name)
        for index, name in enumerate(("CortexLeft", "CortexRight"))
    )
    image = Cifti2Image(data.astype(np.float32), (rows, left + right))
    image.nifti_header.set_intent(intent)
    image.to_filename(path)
