"""A pair of GIFTI files on fs_LR 32k, named by the left one."""

import re
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np
from nibabel.gifti.gifti import GiftiImage

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.atlas import HEMISPHERE, check_mesh, check_side, visual_vertices
from vcflow_core.fmri.formats.names import right_of

FAILURES = (ElementTree.ParseError, ExpatError, zlib.error, KeyError, StopIteration)


class Gifti:
    def __init__(self, path: Path) -> None:
        self.volumes, self.tr = _peek(path, "Left")
        self.paths = path, right_of(path)
        if (right := _peek(self.paths[1], "Right")[0]) != self.volumes:
            raise UserError(
                f"{path}: has {self.volumes} volumes, but {self.paths[1].name} has {right}. "
                "Give the two halves of one run."
            )

    def read(self) -> np.ndarray:
        sides, vertices = np.divmod(visual_vertices(), HEMISPHERE)
        halves = []
        for side, path in enumerate(self.paths):
            with reading(path, "GIFTI", *FAILURES):
                arrays = [array.data for array in GiftiImage.from_filename(path).darrays]
                # One array for each volume, or one matrix, either way round.
                rows = [a.T if a.shape[0] == HEMISPHERE else a for a in arrays]
                halves.append(np.vstack([row[..., vertices[sides == side]] for row in rows]))
        return np.hstack(halves).astype(np.float32)


def _peek(path: Path, side: str) -> tuple[int, float | None]:
    """The number of volumes and the TR, from the file's first array alone."""
    with reading(path, "GIFTI", *FAILURES), path.open("rb") as file:
        elements = (element for _, element in ElementTree.iterparse(file))
        file.seek(max(0, path.stat().st_size - 64))
        if b"</GIFTI>" not in file.read():
            raise UserError(f"{path}: truncated, or not GIFTI. Copy it again.")
        file.seek(0)
        count = re.search(rb'NumberOfDataArrays="(\d+)"', file.read(4096))
        file.seek(0)
        metadata = {}
        while (element := next(elements)).tag != "DataArray":
            if element.tag == "MD":
                metadata[element.findtext("Name", "").strip()] = element.findtext("Value", "")
        shape = [
            int(element.attrib[f"Dim{d}"]) for d in range(int(element.attrib["Dimensionality"]))
        ]
        step = float(metadata.get("TimeStep") or 0)
    if element.get("Intent") in ("NIFTI_INTENT_POINTSET", "NIFTI_INTENT_LABEL"):
        raise UserError(f"{path}: holds a surface or labels, not a signal. Give the .func.gii.")
    check_mesh(path, HEMISPHERE if HEMISPHERE in shape else max(shape))
    check_side(path, side, metadata)
    volumes = int(count[1] if count else 1) * int(np.prod(shape)) // HEMISPHERE
    # The standard has TimeStep in milliseconds; some programs write seconds.
    return volumes, (step / 1000 if step > 20 else step) or None
