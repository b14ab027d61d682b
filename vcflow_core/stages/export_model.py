"""Gathers all that decoding needs into one folder that can be copied elsewhere."""

import shutil
from pathlib import Path
from typing import Any

from vcflow_core.generation.manifest import FORMAT, MANIFEST, Manifest, checksum
from vcflow_core.provenance import versions
from vcflow_core.store import atomic, write_json


def run(encoder: Path, decoder: Path, out: Path, description: dict[str, Any]) -> None:
    with atomic(out) as folder:
        for name, source in (("encoder", encoder), ("decoder", decoder)):
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns(".*"))
        files = {
            path.relative_to(folder).as_posix(): checksum(path)
            for path in sorted(folder.glob("*/*"))
        }
        manifest = Manifest(format=FORMAT, versions=versions(), files=files, **description)
        write_json(folder / MANIFEST, manifest.model_dump(mode="json"))
