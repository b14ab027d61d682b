"""The files that belong to a scan, found by name."""

import re
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.xcpd import outliers_of

EXTENSION = re.compile(r"(\.(dtseries|dscalar|func|shape))?\.(gii|nii(\.gz)?)$", re.IGNORECASE)
LEFT = re.compile(r"(?<![A-Za-z0-9])(L|lh|left|Left)(?![A-Za-z0-9])")
RIGHT = {"L": "R", "lh": "rh", "left": "right", "Left": "Right"}


def scan_name(path: Path) -> str:
    return EXTENSION.sub("", path.name)


def sidecar_of(path: Path) -> Path:
    return path.with_name(f"{scan_name(path)}.json")


def companions(bold: Path, surfaces: Path | None) -> list[Path]:
    """The other files that reading this scan may open."""
    right = [right_of(bold)] if bold.suffix.lower() == ".gii" else []
    anatomy = surface_files(surfaces) if surfaces else []
    return [sidecar_of(bold), *outliers_of(bold), *right, *anatomy]


def right_of(left: Path) -> Path:
    marks = list(LEFT.finditer(left.name))
    if not marks:
        raise UserError(
            f"{left}: not named as a left hemisphere (hemi-L, .L., lh or left). Give the left "
            "file of the pair; the right one is found beside it."
        )
    start, end = marks[-1].span()
    return left.with_name(left.name[:start] + RIGHT[marks[-1][0]] + left.name[end:])


def surface_files(surfaces: Path) -> list[Path]:
    """Left and right white, then left and right pial, from their folder or the left white one."""
    if surfaces.is_dir():
        whites = [p for p in sorted(surfaces.glob("*white*.surf.gii")) if LEFT.search(p.name)]
        whites = [p for p in whites if "32k" in p.name] or whites
        if len(whites) != 1:
            raise UserError(
                f"{surfaces}: holds {len(whites)} left white surfaces. Name the one to use."
            )
        surfaces = whites[0]
    if "white" not in surfaces.name:
        raise UserError(f"{surfaces}: not named as a white surface. Give the left white one.")
    pial = surfaces.with_name("pial".join(surfaces.name.rsplit("white", 1)))
    return [surfaces, right_of(surfaces), pial, right_of(pial)]
