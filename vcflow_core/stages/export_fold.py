"""Writes fold.json, from which `api.load_fold` finds a fold's stores."""

from pathlib import Path

from vcflow_core.support.files import write_json


def run(out: Path, **stores: str | list[str]) -> None:
    write_json(out, stores)
