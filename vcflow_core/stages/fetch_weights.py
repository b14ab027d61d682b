"""Fetches every pretrained model first, so that a missing one fails early and nodes run offline."""

from pathlib import Path

from vcflow_core.errors import UserError, refuse
from vcflow_core.store import write_json
from vcflow_core.weights import locate


def run(out: Path, models: list[tuple[str, tuple[str, ...]]]) -> None:
    folders, problems = {}, []
    for model, files in models:
        try:
            folders[model] = str(locate(model, files))
        except UserError as error:
            problems.append(str(error))
    refuse(problems)
    write_json(out, folders)
