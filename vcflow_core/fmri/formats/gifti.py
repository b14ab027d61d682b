"""One hemisphere's series or maps in a GIFTI file."""

import math
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np
from isal import isal_zlib as zlib
from pybase64 import b64decode

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.atlas import FSAVERAGE, HEMISPHERE, check_side

FAILURES: tuple[Any, ...] = (ElementTree.ParseError, ExpatError, zlib.error, KeyError)


class Gifti:
    """Described from the file's first array alone."""

    def __init__(self, path: Path, side: str) -> None:
        self.path = path
        with reading(path, "GIFTI", *FAILURES):
            arrays, first, metadata = _peek(path)
            shape, self.compressed = _shape(first), first["Encoding"] == "GZipBase64Binary"
            step = float(metadata.get("TimeStep") or 0)
        if first.get("Intent") in ("NIFTI_INTENT_POINTSET", "NIFTI_INTENT_LABEL"):
            raise UserError(f"{path}: holds a surface or labels, not a signal. Give the .func.gii.")
        check_side(path, side, metadata)
        self.vertices = next((n for n in shape if n in (HEMISPHERE, *FSAVERAGE)), max(1, *shape))
        self.volumes = arrays * math.prod(shape) // self.vertices
        # The standard has TimeStep in milliseconds; some programs write seconds.
        self.tr = (step / 1000 if step > 20 else step) or None

    def read(self, vertices: np.ndarray) -> np.ndarray:
        with reading(self.path, "GIFTI", *FAILURES, IndexError):
            arrays = _unpacked(self.path) if self.compressed else _parsed(self.path)
            # One array for each volume, or one matrix, either way round.
            rows = (a.T if a.shape[0] == self.vertices else a for a in arrays)
            data = np.vstack([row.reshape(-1, self.vertices).take(vertices, 1) for row in rows])
        if len(data) != self.volumes:
            raise UserError(
                f"{self.path}: holds {len(data):,} volumes, but its header says {self.volumes:,}. "
                "Save it again."
            )
        return data.astype(np.float32, copy=False)


def _parsed(path: Path) -> Iterator[np.ndarray]:
    from nibabel.gifti.gifti import GiftiImage

    return (array.data for array in GiftiImage.from_filename(path).darrays)


def _unpacked(path: Path) -> Iterator[np.ndarray]:
    """The usual encoding, one array at a time and without passing it through an XML parser."""
    from nibabel.nifti1 import data_type_codes

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        end = 0
        while (start := text.find(b"<DataArray", end)) >= 0:
            array = ElementTree.fromstring(text[start : text.find(b">", start)] + b"/>").attrib
            start = text.find(b"<Data>", start) + len(b"<Data>")
            end = text.find(b"<", start)
            endian = ">" if array["Endian"] == "BigEndian" else "<"
            dtype = data_type_codes.dtype[array["DataType"]].newbyteorder(endian)
            values = np.frombuffer(zlib.decompress(b64decode(text[start:end])), dtype)
            by_column = array["ArrayIndexingOrder"] == "ColumnMajorOrder"
            yield values.reshape(_shape(array), order="F" if by_column else "C")


def _shape(array: dict[str, str]) -> list[int]:
    return [int(array[f"Dim{axis}"]) for axis in range(int(array["Dimensionality"]))]


def _peek(path: Path) -> tuple[int, dict[str, str], dict[str, str]]:
    """The number of arrays, the first one's attributes, and its and the file's metadata."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        if b"</GIFTI>" not in file.read():
            raise UserError(f"{path}: truncated, or not GIFTI. Copy it again.")
        file.seek(0)
        count = re.search(rb'NumberOfDataArrays="(\d+)"', file.read(4096))
        file.seek(0)
        metadata: dict[str, str] = {}
        first: dict[str, str] = {}
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if (event, element.tag) == ("end", "MD"):
                metadata[element.findtext("Name", "").strip()] = element.findtext("Value", "")
            elif element.tag == "DataArray":
                first = element.attrib
            elif element.tag == "Data":
                break
    return int(count[1] if count else 1), first, metadata
