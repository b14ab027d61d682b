"""model.json: what a model folder needs beside its weights."""

import zlib
from pathlib import Path

from pydantic import Field, ValidationError

from vcflow_core import settings
from vcflow_core.errors import UserError, reading
from vcflow_core.support.files import read_json

FORMAT = 2
MANIFEST = "model.json"


class Manifest(settings.Section):
    format: int
    preset: str
    simulated: bool
    trained_on: list[str]
    with_confounds: bool
    seed: int
    fmri: settings.Fmri
    targets: settings.Targets
    generation: settings.Generation
    versions: dict[str, str]
    files: dict[str, int]  # the CRC-32 of each
    # Format 1 has none of these, and no encoding model.
    pretrained_on: tuple[str, ...] = ()
    detrend_order: int | None = None  # as chosen, if that is below fmri.detrend_order
    test_files: tuple[str, ...] = ()  # digests, so that no library search returns one
    revisions: dict[str, str] = Field(default_factory=dict)  # the commit of each hub model


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(f"{folder}: has no {MANIFEST}. Give a results/SUBJECT/model folder.")
    with reading(path, "a model's description", KeyError, TypeError):
        content = read_json(path)
        if content["format"] > FORMAT:
            raise UserError(
                f"{folder}: is in model format {content['format']}, and this VCFlow reads up to "
                f"{FORMAT}. Upgrade VCFlow."
            )
    try:
        return Manifest(**content)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise UserError(f"{path}: damaged at `{where}`. Copy the model folder again.") from None


def checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            value = zlib.crc32(block, value)
    return value


def check_files(folder: Path, manifest: Manifest) -> None:
    """Damaged weights would load without complaint, and decode nonsense."""
    for name, expected in manifest.files.items():
        path = folder / name
        if not path.is_file() or checksum(path) != expected:
            fault = "damaged" if path.is_file() else "missing"
            raise UserError(f"{path}: {fault}. Copy the model folder again.")
