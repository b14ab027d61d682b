"""Gathers all that decoding needs into one folder that can be copied elsewhere."""

import shutil
from pathlib import Path
from typing import Any

from vcflow_core.datasets.samples import chosen_order
from vcflow_core.methods.manifest import FORMAT, MANIFEST, Manifest, checksum
from vcflow_core.support.files import atomic, read_json, write_json
from vcflow_core.support.provenance import versions


def run(
    encoder: Path,
    decoder: Path,
    encoding: Path,
    selection: Path,
    out: Path,
    description: dict[str, Any],
    pretrained: list[Path],
) -> None:
    fetched = (read_json(path / "model.json") for path in pretrained)
    description = _anchored(description) | {
        "detrend_order": chosen_order(selection),
        "revisions": {each["name"]: each["revision"] for each in fetched if each["revision"]},
    }
    with atomic(out) as folder:
        for name, source in (("encoder", encoder), ("decoder", decoder), ("encoding", encoding)):
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns(".*"))
        files = {
            path.relative_to(folder).as_posix(): checksum(path)
            for path in sorted(folder.glob("*/*"))
        }
        manifest = Manifest(format=FORMAT, versions=versions(), files=files, **description)
        write_json(folder / MANIFEST, manifest.model_dump(mode="json"))


def _anchored(settings: Any, name: str = "") -> Any:
    """With the local folders of pretrained models as absolute paths, for use from anywhere."""
    if isinstance(settings, dict):
        return {key: _anchored(value, key) for key, value in settings.items()}
    local = name in ("model", "base", "motion", "control") and Path(settings).is_dir()
    return str(Path(settings).absolute()) if local else settings
