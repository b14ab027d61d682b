"""Pretrained models, found by hub name or folder."""

from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.progress import log
from vcflow_core.settings import WeightsFile

# Hub repositories hold the same weights in several formats; these are the files of each.
OPEN_CLIP = ("open_clip_config.json", "open_clip_model.safetensors")
TRANSFORMERS = ("*.json", "*.txt", "model*.safetensors")
OPTIONAL = ("*.txt",)
DIFFUSERS = ("config.json", "diffusion_pytorch_model.safetensors")
STABLE_DIFFUSION = (
    *("scheduler/scheduler_config.json", "tokenizer/*", "text_encoder/config.json"),
    *("text_encoder/model.safetensors", *(f"unet/{file}" for file in DIFFUSERS)),
)


def locate(model: str, files: tuple[str, ...]) -> Path:
    """The model's folder. A hub model is downloaded once, and from then on needs no network."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _snapshot(model, files)
    for pattern in files:
        if pattern not in OPTIONAL and not any(folder.glob(pattern)):
            raise UserError(f"{model}: holds no {pattern}. Name a model that has this file.")
    return folder


def locate_file(weights: WeightsFile) -> Path:
    return locate(weights.model, (weights.file,)) / weights.file


def describe_model(model: str, files: tuple[str, ...]) -> dict[str, str | None]:
    """Its name and, for a hub model, the commit that is used."""
    local = Path(model).expanduser().is_dir()
    return {"name": model, "revision": None if local else locate(model, files).name}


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
