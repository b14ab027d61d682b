"""Whether a folder of results can be replaced without losing anything of the user's."""

from pathlib import Path

from vcflow_core.errors import UserError

HEADER = "clip\tstart\tend\tcaption\t"
TABLES = ("clips", "excluded", "probabilities", "evidence", "matches")
BY_CLIP = {"clips": "mp4", "retrieved": "mp4", "masks": "png"}
LITTER = (".DS_Store", "Thumbs.db")  # left by file browsers


def _written(folder: Path) -> set[str]:
    """What `vcflow decode` may have put there, by its own table of the clips."""
    table = folder / "clips.tsv"
    lines = table.read_text("utf-8", "replace").splitlines() if table.is_file() else []
    if not (lines and lines[0].startswith(HEADER)):
        return set()
    numbers = [line.partition("\t")[0] for line in lines[1:]]
    return {
        *("video.mp4", "embeddings.npy", "report.html", *BY_CLIP),
        *(f"{name}.tsv" for name in TABLES),
        *(f"{name}/{number}.{kind}" for name, kind in BY_CLIP.items() for number in numbers),
    }


def check_free(folder: Path, overwrite: bool) -> None:
    if not folder.exists():
        return
    paths = (path for path in folder.rglob("*") if path.name not in LITTER)
    foreign = sorted({path.relative_to(folder).as_posix() for path in paths} - _written(folder))
    if foreign or not folder.is_dir():
        raise UserError(
            f"{Path(folder, *foreign[:1])}: is not VCFlow's, and would be lost. Move it, or "
            "choose another --out."
        )
    if not overwrite:
        raise UserError(f"{folder}: already holds results. Give --overwrite, or another --out.")
