"""Fetches a pretrained model, so that the jobs that use it can run offline."""

from pathlib import Path

from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.hub import describe_model


def run(out: Path, model: tuple[str, tuple[str, ...]], local_files: str) -> None:
    """What is written here differs whenever the weights do: by revision, or by `local_files`."""
    with atomic(out) as folder:
        write_json(folder / "model.json", describe_model(*model) | {"local_files": local_files})
