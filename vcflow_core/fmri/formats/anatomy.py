"""The files that say where the cortex lies in a volume, found by name."""

import re
from dataclasses import dataclass
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.hemispheres import LEFT, right_of
from vcflow_core.fmri.formats.spaces import NLIN2009, named_space
from vcflow_core.fmri.formats.templates import template_transform

WHITE = "_hemi-L_white.surf.gii"
REGISTRATIONS = ("msmsulc", "reg")  # to fs_LR, in fMRIPrep's own order of preference


@dataclass(frozen=True)
class Anatomy:
    """Without any file, the group surfaces as they are."""

    surfaces: tuple[Path, ...] = ()  # left and right white, then left and right pial
    spheres: tuple[Path, ...] = ()  # left and right, of surfaces that are not on fs_LR 32k
    transform: Path | None = None  # moves the surfaces' points into the volume's space

    def files(self) -> list[Path]:
        return [*self.surfaces, *self.spheres, *filter(None, [self.transform])]


def find_anatomy(scan: Path, surfaces: Path | None) -> Anatomy:
    """What `surfaces` names, else the person's own from fMRIPrep, else the group's."""
    space = named_space(scan)
    if surfaces:
        return _given(surfaces, scan, space)
    if space in (NLIN2009, "T1w"):
        for whites in _whites_near(scan):
            own = [anatomy for white in whites if (anatomy := _from_fmriprep(white, space))]
            if len(own) == 1:
                return own[0]
    return Anatomy(transform=template_transform() if space == NLIN2009 else None)


def _whites_near(scan: Path) -> list[list[Path]]:
    """The white surfaces of the scan's session, of its subject, and of all their sessions."""
    session = scan.absolute().parent.parent
    subject = session.parent if session.name.startswith("ses-") else session
    if not (person := re.match(r"sub-[A-Za-z0-9]+(?=_)", scan.name)):
        return []
    places = (session, "anat"), (subject, "anat"), (subject, "ses-*/anat")
    return [sorted(root.glob(f"{anat}/{person[0]}_*white.surf.gii")) for root, anat in places]


def _from_fmriprep(white: Path, space: str | None) -> Anatomy | None:
    """None if the registration to fs_LR, or the transform to this space, is not beside it."""
    sphere, transform = _registration(white), _transform(white, space)
    if not sphere or not (transform or space == "T1w"):
        return None
    return Anatomy(_with_pial(white), (sphere, right_of(sphere)), transform)


def _transform(white: Path, space: str | None) -> Path | None:
    """ITK's transforms move points in the direction opposite to their name."""
    if not space or space in white.name:
        return None
    return _beside(white, f"_from-{space}_to-T1w_mode-image_xfm.h5")


def _registration(white: Path) -> Path | None:
    if not white.name.endswith(WHITE):
        return None
    endings = (f"_hemi-L_space-fsLR_desc-{kind}_sphere.surf.gii" for kind in REGISTRATIONS)
    return next(filter(None, (_beside(white, ending) for ending in endings)), None)


def _beside(white: Path, ending: str) -> Path | None:
    """A link to a file that was not fetched counts, so that reading it asks for it."""
    path = white.with_name(white.name.split("_hemi-L")[0] + ending)
    return path if path.is_symlink() or path.exists() else None


def _given(surfaces: Path, scan: Path, space: str | None) -> Anatomy:
    white = _left_white(surfaces) if surfaces.is_dir() else surfaces
    if "white" not in white.name:
        raise UserError(f"{white}: not named as a white surface. Give the left white one.")
    if not _registration(white):
        return Anatomy(_with_pial(white), transform=_transform(white, space))
    if not (own := _from_fmriprep(white, space)):
        raise UserError(
            f"{scan}: is in {space or 'an unnamed'} space, and no transform from that to T1w lies "
            f"beside {white}. Give a scan named `space-T1w`, or one in a space that has one."
        )
    return own


def _left_white(folder: Path) -> Path:
    whites = [path for path in sorted(folder.glob("*white*.surf.gii")) if LEFT.search(path.name)]
    registered = [path for path in whites if _registration(path)]
    whites = registered or [path for path in whites if "32k" in path.name] or whites
    if len(whites) != 1:
        raise UserError(f"{folder}: holds {len(whites)} left white surfaces. Name the one to use.")
    return whites[0]


def _with_pial(white: Path) -> tuple[Path, ...]:
    pial = white.with_name("pial".join(white.name.rsplit("white", 1)))
    return white, right_of(white), pial, right_of(pial)
