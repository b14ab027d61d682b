"""model.json: what a model folder needs beside its weights."""

from pathlib import Path

from pydantic import ValidationError

from vcflow_core import settings
from vcflow_core.errors import UserError, reading
from vcflow_core.store import read_json

FORMAT = 1
MANIFEST = "model.json"


class Manifest(settings.Section):
    format: int
    preset: str
    simulated: bool
    trained_on: list[str]
    seed: int
    fmri: settings.Fmri
    targets: settings.Targets
    versions: dict[str, str]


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
