"""What a result was made with."""

import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

PACKAGES = (
    *("vcflow", "torch", "transformers", "diffusers", "open_clip_torch", "timm", "accelerate"),
    *("numpy", "nibabel", "av", "tensorstore", "snakemake"),
)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in PACKAGES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # a job's conda environment has neither VCFlow nor Snakemake
            continue
    return found


def describe_files(paths: Iterable[Path]) -> list[dict[str, object]]:
    return [
        {
            "path": str(path),
            "bytes": (status := path.stat()).st_size,
            "modified": datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds"),
        }
        for path in paths
        if path.exists()
    ]
