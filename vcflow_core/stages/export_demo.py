"""Copies the demo's files to where people can try `vcflow decode` on them."""

import shutil
from pathlib import Path


def run(out: Path, simulated: Path) -> None:
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(simulated, out.parent, ignore=hidden, dirs_exist_ok=True)
