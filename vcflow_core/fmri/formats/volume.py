"""NIfTI volumes, in MNI space or with the person's own surfaces, read one volume at a time."""

import zlib
from pathlib import Path

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import Opener
from nibabel.spatialimages import HeaderDataError

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.formats.ribbon import ribbon_weights
from vcflow_core.fmri.formats.spaces import NLIN6, space_of
from vcflow_core.fmri.rois import LEAST_COVERAGE

SECONDS = {"sec": 1, "unknown": 1, "msec": 1e-3, "usec": 1e-6}
FAILURES = (ImageFileError, HeaderDataError, zlib.error, np.linalg.LinAlgError)


class Volume:
    def __init__(self, path: Path, surfaces: Path | None) -> None:
        self.path = path
        with reading(path, "NIfTI", *FAILURES):
            self.image = image = nibabel.load(path)
            if image.ndim not in (3, 4):
                raise UserError(f"{path}: has {image.ndim} dimensions. Give a 3-D or 4-D volume.")
            self.volumes: int = image.shape[3] if image.ndim == 4 else 1
            self.volume_bytes = int(np.prod(image.shape[:3])) * image.get_data_dtype().itemsize
            self._check_complete()
            grid = image.shape[:3], tuple(image.affine.ravel().tolist())
            self.voxels, self.weights = ribbon_weights(*grid, surfaces)
        self.tr = self._tr()
        space = NLIN6 if surfaces else space_of(path, image.shape[:3], image.affine)
        if (coverage := (self.weights.sum(axis=1) > 0.5).mean()) < LEAST_COVERAGE:
            raise UserError(
                f"{path}: its field of view misses visual cortex ({coverage:.0%} is inside). Give "
                f"a scan that covers it, in {NLIN6} space or with its own `surfaces`."
            )
        if space != NLIN6:
            raise UserError(
                f"{path}: is in {space or 'an unknown'} space. If it is in {NLIN6}, put "
                f"`space-{NLIN6}` in its name. Otherwise give the person's own `surfaces`."
            )

    def read(self) -> np.ndarray:
        stored = self.image.dataobj
        values = np.empty((self.volumes, len(self.voxels)), np.float32)
        with reading(self.path, "NIfTI", *FAILURES), Opener(str(self.path)) as file:
            file.seek(stored.offset)
            for row in values:
                row[:] = np.frombuffer(file.read(self.volume_bytes), stored.dtype)[self.voxels]
        values = values.T * np.float32(stored.slope) + np.float32(stored.inter)
        known = np.asarray(np.isfinite(values).all(axis=1))
        share = self.weights @ known.astype(np.float32)
        total = self.weights @ np.where(known[:, None], values, 0)
        return np.asarray(total.T / np.where(share > 0.5, share, np.nan))

    def _tr(self) -> float | None:
        header = self.image.header
        unit = header.get_xyzt_units()[1]
        if self.image.ndim == 3 or unit not in SECONDS:
            return None
        step = round(float(header.get_zooms()[3]) * SECONDS[unit], 6)
        return None if (step, unit) == (1, "unknown") else step  # a header that was never filled in

    def _check_complete(self) -> None:
        size = self.image.dataobj.offset + self.volumes * self.volume_bytes
        if self.path.suffix.lower() != ".gz":
            complete = self.path.stat().st_size >= size
        else:
            with self.path.open("rb") as packed, Opener(str(self.path)) as unpacked:
                packed.seek(-4, 2)  # gzip ends with the size, unless it has several members
                complete = int.from_bytes(packed.read(), "little") == size % 2**32
                try:
                    complete = complete or unpacked.seek(size) == size
                except EOFError:
                    complete = False
        if not complete:
            raise UserError(f"{self.path}: truncated, shorter than its header says. Copy it again.")
