"""One hemisphere's series or maps in a GIFTI file."""

import math
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.atlas import FSAVERAGE, HEMISPHERE, check_side

FAILURES = (ElementTree.ParseError, ExpatError, zlib.error, KeyError)


class Gifti:
    """Described from the file's first array alone."""

    def __init__(self, path: Path, side: str) -> None:
        self.path = path
        with reading(path, "GIFTI", *FAILURES):
            arrays, first, metadata = _peek(path)
            shape = [int(first[f"Dim{axis}"]) for axis in range(int(first["Dimensionality"]))]
            step = float(metadata.get("TimeStep") or 0)
        if first.get("Intent") in ("NIFTI_INTENT_POINTSET", "NIFTI_INTENT_LABEL"):
            raise UserError(f"{path}: holds a surface or labels, not a signal. Give the .func.gii.")
        check_side(path, side, metadata)
        self.vertices = next((n for n in shape if n in (HEMISPHERE, *FSAVERAGE)), max(1, *shape))
        self.volumes = arrays * math.prod(shape) // self.vertices
        # The standard has TimeStep in milliseconds; some programs write seconds.
        self.tr = (step / 1000 if step > 20 else step) or None

    def read(self, vertices: np.ndarray) -> np.ndarray:
        from nibabel.gifti.gifti import GiftiImage

        with reading(self.path, "GIFTI", *FAILURES, IndexError):
            arrays = [array.data for array in GiftiImage.from_filename(self.path).darrays]
            # One array for each volume, or one matrix, either way round.
            rows = [a.T if a.shape[0] == self.vertices else a for a in arrays]
            return np.vstack([row[..., vertices] for row in rows]).astype(np.float32)


def _peek(path: Path) -> tuple[int, dict[str, str], dict[str, str]]:
    """The number of arrays, the first one's attributes, and its and the file's metadata."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        if b"</GIFTI>" not in file.read():
            raise UserError(f"{path}: truncated, or not GIFTI. Copy it again.")
        file.seek(0)
        count = re.search(rb'NumberOfDataArrays="(\d+)"', file.read(4096))
        file.seek(0)
        metadata, first = {}, {}
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if (event, element.tag) == ("end", "MD"):
                metadata[element.findtext("Name", "").strip()] = element.findtext("Value", "")
            elif element.tag == "DataArray":
                first = element.attrib
            elif element.tag == "Data":
                break
    return int(count[1] if count else 1), first, metadata
