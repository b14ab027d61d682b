"""CIFTI-2 dense files, read through their brain-model axis.

The header's XML is parsed here because nibabel's reader takes 0.3 s a file, and since 5.5
refuses the many real files whose pixdim is zero.
"""

from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.atlas import HEMISPHERE, check_mesh, visual_vertices

EXTENSION_CODE = 32
FIRST_VERTEX = {"CIFTI_STRUCTURE_CORTEX_LEFT": 0, "CIFTI_STRUCTURE_CORTEX_RIGHT": HEMISPHERE}
FAILURES = (HeaderDataError, WrapStructError, ElementTree.ParseError, KeyError, IndexError)


class Cifti:
    """A file whose header has been checked; `read` takes the visual vertices from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "CIFTI-2", *FAILURES), path.open("rb") as file:
            self.header = Nifti2Header.from_fileobj(file, check=False)
            time, space = self._axes()
            self.volumes, self.width = (int(size) for size in self.header["dim"][5:7])
            self.tr = _step(time)
            self._check_width(space)
            self.columns = self._columns(space)
        size = self.volumes * self.width * self.header.get_data_dtype().itemsize
        if path.stat().st_size < self.header.get_data_offset() + size:
            raise UserError(f"{path}: truncated, shorter than its header says. Copy it again.")

    def read(self) -> np.ndarray:
        header = self.header
        shape = self.width, self.volumes
        stored = np.memmap(self.path, header.get_data_dtype(), "r", header.get_data_offset(), shape)
        data = np.asarray(stored)[self.columns].astype(np.float32, copy=False)
        slope, intercept = header.get_slope_inter()
        if slope is not None and (slope, intercept) != (1, 0):
            data = data * np.float32(slope) + np.float32(intercept)
        data[self.columns < 0] = np.nan
        return data.T

    def _axes(self) -> tuple[ElementTree.Element, ElementTree.Element]:
        contents = {extension.code: extension.content for extension in self.header.extensions}
        if EXTENSION_CODE not in contents:
            raise UserError(f"{self.path}: has no CIFTI header. Give a .dtseries.nii file.")
        root = ElementTree.fromstring(contents[EXTENSION_CODE].rstrip(b"\0"))
        if root.get("Version", "").startswith("1"):
            raise UserError(
                f"{self.path}: CIFTI-1. Convert it with `wb_command -file-convert "
                "-cifti-version-convert IN 2 OUT`."
            )
        axes = {
            dimension: axis
            for axis in root.iter("MatrixIndicesMap")
            for dimension in axis.attrib["AppliesToMatrixDimension"].split(",")
        }
        time, space = (
            axes[dimension].attrib["IndicesMapToDataType"].removeprefix("CIFTI_INDEX_TYPE_")
            for dimension in "01"
        )
        if space != "BRAIN_MODELS" or time not in ("SERIES", "SCALARS"):
            holds = {"PARCELS": "parcels", "LABELS": "labels"}
            cause = holds.get(space) or holds.get(time) or f"{time} by {space}".lower()
            raise UserError(
                f"{self.path}: holds {cause}, not a signal at each vertex. "
                "Give the dense series (.dtseries.nii)."
            )
        return axes["0"], axes["1"]

    def _check_width(self, space: ElementTree.Element) -> None:
        described = sum(int(model.attrib["IndexCount"]) for model in space.iter("BrainModel"))
        if described != self.width:
            raise UserError(
                f"{self.path}: has {self.width:,} columns, but its header describes {described:,}. "
                "Save it again with the brain-model axis of its own data."
            )

    def _columns(self, space: ElementTree.Element) -> np.ndarray:
        """The file's column for each visual vertex, or -1."""
        column = np.full(2 * HEMISPHERE, -1)
        for model in space.iter("BrainModel"):
            first = FIRST_VERTEX.get(model.attrib["BrainStructure"])
            if first is None or model.attrib["ModelType"] != "CIFTI_MODEL_TYPE_SURFACE":
                continue
            check_mesh(self.path, int(model.attrib["SurfaceNumberOfVertices"]))
            vertices = _integers(model.findtext("VertexIndices", ""))
            if len(vertices) != int(model.attrib["IndexCount"]):
                raise ValueError("a brain model's count differs from its list of vertices")
            column[first + vertices] = int(model.attrib["IndexOffset"]) + np.arange(len(vertices))
        if not 0 <= column.max() < self.width:
            raise UserError(f"{self.path}: holds no cortical surface. Give the whole dense series.")
        return column[visual_vertices()]


def is_cifti(path: Path) -> bool:
    """By its NIfTI-2 header's intent code or its name, so that a broken one is still explained."""
    with reading(path, "a scan"), path.open("rb") as file:
        start = file.read(Nifti2Header.sizeof_hdr)
    if start[4:7] != b"n+2" or len(start) < Nifti2Header.sizeof_hdr:
        return path.name.lower().endswith((".dtseries.nii", ".dscalar.nii"))
    return (
        3000 <= int(Nifti2Header(start, check=False)["intent_code"]) < 3100
        or "series." in path.name
    )


@lru_cache(maxsize=8)  # the runs of a study share their vertex lists
def _integers(text: str) -> np.ndarray:
    return np.array(text.split(), int)


def _step(time: ElementTree.Element) -> float | None:
    if time.get("SeriesUnit") != "SECOND":
        return None
    return float(time.attrib["SeriesStep"]) * 10.0 ** int(time.get("SeriesExponent", 0))
