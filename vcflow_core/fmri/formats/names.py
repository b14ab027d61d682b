"""The files that belong to a scan, found by name."""

import re
from contextlib import suppress
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import HEMISPHERE
from vcflow_core.fmri.formats.anatomy import find_anatomy
from vcflow_core.fmri.formats.gifti import Gifti
from vcflow_core.fmri.formats.hemispheres import right_of
from vcflow_core.fmri.formats.templates import sphere_files
from vcflow_core.fmri.formats.xcpd import outliers_of

EXTENSION = re.compile(
    r"(\.(dtseries|dscalar|func|shape))?\.(gii|mg[hz]|hdf5|h5|nii(\.gz)?)$", re.IGNORECASE
)
PAIRS = (".gii", ".mgh", ".mgz")
HDF5 = (".hdf5", ".h5")


def scan_name(path: Path) -> str:
    return EXTENSION.sub("", path.name)


def sidecar_of(path: Path) -> Path:
    return path.with_name(f"{scan_name(path)}.json")


def companions(bold: Path, surfaces: Path | None) -> list[Path]:
    """The other files that reading this scan may open."""
    right = [right_of(bold)] if bold.suffix.lower() in PAIRS else []
    return [sidecar_of(bold), *outliers_of(bold), *right, *_geometry(bold, surfaces)]


def _geometry(bold: Path, surfaces: Path | None) -> list[Path]:
    """The surfaces, spheres and transform that bring a scan onto fs_LR."""
    if bold.name.lower().endswith((".dtseries.nii", ".dscalar.nii", *HDF5)):
        return []
    if bold.suffix.lower() not in PAIRS:
        return find_anatomy(bold, surfaces).files()
    with suppress(UserError):  # a bad file is refused when it is opened
        if bold.suffix.lower() != ".gii" or Gifti(bold, "Left").vertices != HEMISPHERE:
            return sphere_files(surfaces)
    return []
