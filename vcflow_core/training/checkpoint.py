"""A trained half of the model as a folder: config.json, weights.safetensors, history.json."""

from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from vcflow_core.store import write_json

CONFIG, WEIGHTS, HISTORY = "config.json", "weights.safetensors", "history.json"


def save(folder: Path, model: Any, history: list[dict[str, Any]]) -> None:
    write_json(folder / CONFIG, model.config.model_dump(mode="json"))
    write_json(folder / HISTORY, history)
    state = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    save_file(state, folder / WEIGHTS)
    (folder / WEIGHTS).chmod((folder / CONFIG).stat().st_mode)  # safetensors makes it private
