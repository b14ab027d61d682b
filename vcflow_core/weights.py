"""Pretrained models, found by hub name or folder. Only safetensors are ever loaded."""

from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.progress import log

# Hub repositories hold the same weights in several formats; these are the files of each.
OPEN_CLIP = ("open_clip_config.json", "open_clip_model.safetensors")
TRANSFORMERS = ("*.json", "*.txt", "model*.safetensors")
DIFFUSERS = ("config.json", "diffusion_pytorch_model.safetensors")


def locate(model: str, files: tuple[str, ...]) -> Path:
    """The model's folder. A hub model is downloaded once, and from then on needs no network."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _snapshot(model, files)
    for pattern in files:
        if pattern.endswith(".safetensors") and not any(folder.glob(pattern)):
            raise UserError(f"{model}: holds no {pattern}. Name a model that has this file.")
    return folder


def _snapshot(model: str, files: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, allow_patterns=list(files), local_files_only=True))
    except (OSError, ValueError):
        log.info("fetching %s", model)
    try:
        return Path(snapshot_download(model, allow_patterns=list(files)))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{model}: not a folder, and not to be had from the Hugging Face hub "
            f"({str(error).splitlines()[0]}). Check the name and the network, or name a folder "
            "that holds the model."
        ) from None
