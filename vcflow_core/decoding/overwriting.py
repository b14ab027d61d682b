"""Whether a folder of results can be replaced without losing anything of the user's."""

import re
from pathlib import Path

from vcflow_core.errors import UserError

OURS = re.compile(
    r"video\.mp4|report\.html|embeddings\.npy|(clips|excluded|probabilities|evidence|matches)\.tsv"
    r"|(clips|retrieved)(/\d{4,}\.mp4)?|masks(/\d{4,}\.png)?"
)
LITTER = (".DS_Store", "Thumbs.db")  # left by file browsers


def check_free(folder: Path, overwrite: bool) -> None:
    """A folder is replaced only if it holds nothing but what `write_folder` writes."""
    if not folder.exists():
        return
    paths = [path for path in folder.rglob("*") if path.name not in LITTER]
    names = [path.relative_to(folder).as_posix() for path in paths]
    foreign = [name for name in names if not OURS.fullmatch(name)]
    if foreign or not folder.is_dir():
        raise UserError(
            f"{Path(folder, *foreign[:1])}: is not VCFlow's, and would be lost. Move it, or "
            "choose another --out."
        )
    if not overwrite:
        raise UserError(f"{folder}: already holds results. Give --overwrite, or another --out.")
