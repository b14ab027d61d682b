"""Fetches a pretrained model, so that the jobs that use it can run offline."""

from pathlib import Path

from vcflow_core.support.files import write_json
from vcflow_core.support.hub import describe_model


def run(out: Path, model: tuple[str, tuple[str, ...]]) -> None:
    write_json(out, describe_model(*model))
