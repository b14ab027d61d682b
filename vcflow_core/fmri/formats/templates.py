"""The files that relate other templates to fs_LR, from TemplateFlow's folder or the user's."""

import os
import re
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.spaces import NLIN6, NLIN2009

# TemplateFlow's name and HCP's, of fsaverage's sphere and of fs_LR's registered to it.
SPHERES = {
    "tpl-fsaverage_hemi-{0}_den-164k_desc-std_sphere.surf.gii": (
        "fsaverage_std_sphere.{0}.164k_fsavg_{0}.surf.gii"
    ),
    "tpl-fsLR_space-fsaverage_hemi-{0}_den-32k_sphere.surf.gii": (
        "fs_LR-deformed_to-fsaverage.{0}.sphere.32k_fs_LR.surf.gii"
    ),
}


def in_templateflow(name: str, home: Path | None = None) -> Path:
    home = home or Path(os.environ.get("TEMPLATEFLOW_HOME") or Path.home() / ".cache/templateflow")
    return home / name.split("_")[0] / name


def template_transform() -> Path:
    """It brings images from the 2009 template to FSL's, and so moves points the other way."""
    return in_templateflow(f"tpl-{NLIN6}_from-{NLIN2009}_mode-image_xfm.h5")


def sphere_files(folder: Path | None) -> list[Path]:
    """fsaverage's left and right spheres, then fs_LR's left and right registered to them."""
    names = [(name.format(s), hcp.format(s)) for name, hcp in SPHERES.items() for s in "LR"]
    if folder is None:
        return [in_templateflow(name) for name, _ in names]
    found = []
    for name, hcp in names:
        places = folder / name, folder / hcp, in_templateflow(name, folder)
        if not (path := next(filter(_present, places), None)):
            raise UserError(
                f"{folder}: holds neither {name} nor {hcp}. For a scan on fsaverage, give the "
                "folder of these spheres as `surfaces`, or none to use TemplateFlow's."
            )
        found.append(path)
    return found


def fetched(path: Path, scan: Path, otherwise: str) -> Path:
    """A file of TemplateFlow's, downloaded by its client if need be."""
    if _present(path):
        return path
    entities = dict(re.findall(r"([a-z]+)-([^_]+)", path.name.replace("_den-", "_density-")))
    suffix, extension = path.name.rsplit("_", 1)[1].split(".", 1)
    try:
        from templateflow import api

        query = entities | {"suffix": suffix, "extension": f".{extension}"}
        return Path(api.get(query.pop("tpl"), raise_empty=True, **query))
    except Exception as error:  # the client raises the bare class too
        raise UserError(
            f"{scan}: reading it needs TemplateFlow's {path}, which is absent and could not be "
            f"fetched ({str(error)[:100]}). Run `pip install 'vcflow[spaces]'` and try again "
            f"online, or set TEMPLATEFLOW_HOME to a folder that has it, or {otherwise}."
        ) from None


def _present(path: Path) -> bool:
    """TemplateFlow keeps an empty file in place of each that it has not downloaded."""
    return path.is_file() and path.stat().st_size > 0
