"""Pretrained models, found by hub name or folder."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.support.progress import log

# Hub repositories hold the same weights in several formats; these are the files of each.
OPEN_CLIP = ("open_clip_config.json", "open_clip_model.safetensors")
TRANSFORMERS = ("*.json", "*.txt", "model*.safetensors")
OPTIONAL = ("*.txt",)
DIFFUSERS = ("config.json", "diffusion_pytorch_model.safetensors")
STABLE_DIFFUSION = (
    *("scheduler/scheduler_config.json", "tokenizer/*", "text_encoder/config.json"),
    *("text_encoder/model.safetensors", *(f"unet/{file}" for file in DIFFUSERS)),
)
_revisions: dict[str, str] = {}


def pin(revisions: Mapping[str, str]) -> None:
    """From now on, these hub models are taken at these commits, whatever their main branch has."""
    _revisions.update(revisions)


def locate(model: str, files: tuple[str, ...]) -> Path:
    """The model's folder. A hub model is downloaded once, and from then on needs no network."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _snapshot(model, files)
    if lacking := _lacking(folder, files):
        raise UserError(f"{model}: holds no {lacking[0]}. Name a model that has this file.")
    return folder


def locate_file(model: str, file: str) -> Path:
    return locate(model, (file,)) / file


def describe_model(model: str, files: tuple[str, ...]) -> dict[str, str | None]:
    """Its name and, for a hub model, the commit that is used."""
    folder = locate(model, files)
    return {"name": model, "revision": None if folder == Path(model).expanduser() else folder.name}


def _lacking(folder: Path, files: tuple[str, ...]) -> list[str]:
    return [
        pattern for pattern in files if pattern not in OPTIONAL and not any(folder.glob(pattern))
    ]


def _snapshot(model: str, files: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download

    download = partial(
        snapshot_download, model, allow_patterns=list(files), revision=_revisions.get(model)
    )
    with suppress(OSError, ValueError):
        cached = Path(download(local_files_only=True))
        if not _lacking(cached, files):
            return cached
    log.info("fetching %s", model)
    try:
        return Path(download())
    except (OSError, ValueError) as error:
        raise UserError(
            f"{model}: not a folder, and not to be had from the Hugging Face hub "
            f"({str(error).strip().splitlines()[0]}). Check the name and the network, or name a "
            "folder that holds the model."
        ) from None
