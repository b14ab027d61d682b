"""Writes methods.md: a methods paragraph for one fold, with its references."""

from pathlib import Path

from vcflow_core.evaluation.prose import Scans, methods_text
from vcflow_core.support.files import read_json


def run(metrics: Path, out: Path, scans: Scans) -> None:
    out.write_text(methods_text(read_json(metrics), scans), encoding="utf-8")
