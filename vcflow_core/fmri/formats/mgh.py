"""One hemisphere's series or maps in FreeSurfer's MGH or MGZ format."""

import math
import zlib
from pathlib import Path

import numpy as np
from nibabel.freesurfer.mghformat import MGHError, MGHHeader, MGHImage
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from vcflow_core.errors import UserError, reading

FAILURES = (MGHError, HeaderDataError, WrapStructError, zlib.error, KeyError, TypeError)


class Mgh:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "MGH", *FAILURES), ImageOpener(path) as file:
            header = MGHHeader.from_fileobj(file)
            file.seek(header.get_footer_offset() - 1)
            if not file.read(1):
                raise UserError(f"{path}: truncated, shorter than its header says. Copy it again.")
        # FreeSurfer may fold the vertices into all three spatial dimensions.
        self.vertices = math.prod(header["dims"][:3].tolist())
        self.volumes = int(header["dims"][3])
        self.tr = round(float(header["tr"]) / 1000, 6) or None

    def read(self, vertices: np.ndarray) -> np.ndarray:
        with reading(self.path, "MGH", *FAILURES):
            stored = np.asarray(MGHImage.from_filename(self.path).dataobj)
        rows = stored.T.reshape(self.volumes, self.vertices)
        return rows.take(vertices, axis=1).astype(np.float32)
