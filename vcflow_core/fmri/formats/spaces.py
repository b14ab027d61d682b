"""A volume's space, from its name and its grid.

NIfTI's own codes cannot tell: 2, "aligned", is what nibabel writes by default, and 4 stands for
every MNI template.
"""

import re
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError

NLIN6 = "MNI152NLin6Asym"  # FSL's template, and that of the S1200 surfaces
NLIN2009 = "MNI152NLin2009cAsym"  # fMRIPrep's default
VAGUE = re.compile(r"(FSL)?(MNI|ICBM)(152)?(NLin6?)?(\dmm)?|standard|std", re.IGNORECASE)

# The centres of a grid's outermost voxels, in mm.
TEMPLATE_BOXES = {
    NLIN6: [(-90, -126, -72), (90, 90, 108)],
    NLIN2009: [(-96, -132, -78), (96, 96, 114)],
}
# SPM crops what it normalises to MNI152 to a box with this corner: until SPM8, and since SPM12.
SPM_CORNERS = [(-78, -112, -50), (-78, -112, -70)]


def named_space(path: Path) -> str | None:
    """The space in the file's name, unless that is as vague as `MNI`."""
    found = re.search(r"space-([A-Za-z0-9]+)", path.name)
    found = found or re.search(r"(MNI152NLin[A-Za-z0-9]+)", path.name)
    if not found or VAGUE.fullmatch(found[1]):
        return None
    return next((name for name in TEMPLATE_BOXES if name.lower() == found[1].lower()), found[1])


def space_of(path: Path, shape: tuple[int, ...], affine: np.ndarray) -> str | None:
    """None if neither the name nor the grid tells."""
    named, gridded = named_space(path), _template_of(shape, affine)
    # The 2009 templates share their grid.
    if named and gridded and not named.startswith(gridded.removesuffix("cAsym")):
        raise UserError(
            f"{path}: is named as in {named} space, but lies on the grid of {gridded}. Correct its "
            "name, or give the file as it was before it was resampled."
        )
    if not named and gridded == NLIN2009:
        raise UserError(
            f"{path}: lies on the grid of the MNI152NLin2009 templates, but its name does not say "
            f"which. If it is in {NLIN2009} space, put `space-{NLIN2009}` in its name."
        )
    return named or gridded or (NLIN6 if _cropped_by_spm(shape, affine) else None)


def _box(shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """The lowest and the highest voxel centre, (2, 3). NaN if the grid is oblique."""
    if np.count_nonzero(np.abs(affine[:3, :3]) > 1e-4) != 3:
        return np.full((2, 3), np.nan)
    ends = np.array([(0, 0, 0), np.subtract(shape, 1)]) @ affine[:3, :3].T + affine[:3, 3]
    return np.sort(ends, axis=0)


def _template_of(shape: tuple[int, ...], affine: np.ndarray) -> str | None:
    # Resampling moves a box's faces by up to a voxel. The two templates' faces are 6 mm apart.
    tolerance = np.abs(affine[:3, :3]).max(axis=1).clip(2, 4) + 0.01
    for name, box in TEMPLATE_BOXES.items():
        if (np.abs(_box(shape, affine) - box) <= tolerance).all():
            return name
    return None


def _cropped_by_spm(shape: tuple[int, ...], affine: np.ndarray) -> bool:
    low, high = _box(shape, affine)
    starts_alike = any(np.allclose(low, corner, atol=0.01) for corner in SPM_CORNERS)
    return starts_alike and np.allclose(high, (78, 76, 85), atol=2.01)
