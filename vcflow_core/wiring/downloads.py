"""How much of a pretrained model is still to be downloaded."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download

from vcflow_core.support.hub import OPTIONAL


def download_megabytes(model: str, files: tuple[str, ...]) -> float | None:
    """None if the hub does not say. It is asked only about a model that is not here."""
    if Path(model).expanduser().is_dir():
        return 0
    with suppress(OSError, ValueError):
        cached = Path(snapshot_download(model, allow_patterns=list(files), local_files_only=True))
        if all(any(cached.glob(pattern)) for pattern in files if pattern not in OPTIONAL):
            return 0
    with suppress(OSError, ValueError):
        listed = snapshot_download(model, allow_patterns=list(files), dry_run=True)
        return sum(file.file_size or 0 for file in listed if file.will_download) / 1e6
    return None
