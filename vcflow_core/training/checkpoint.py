"""A trained half of the model as a folder: config.json, weights.safetensors, history.json."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors.torch import save_file

from vcflow_core.linear.calibration import TEMPLATE
from vcflow_core.support.files import atomic, write_json
from vcflow_core.training.step import start_accelerator

CONFIG, WEIGHTS, HISTORY = "config.json", "weights.safetensors", "history.json"
TOKENIZER = "tokenizer.json"


def save(
    out: Path,
    model: Any,
    history: list[dict[str, Any]],
    tokenizer: Any = None,
    template: dict[str, np.ndarray] | None = None,
) -> None:
    if not start_accelerator().is_main_process:
        return
    with atomic(out) as folder:
        write_json(folder / CONFIG, model.config.model_dump(mode="json"))
        write_json(folder / HISTORY, history)
        state = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
        save_file(state, folder / WEIGHTS)
        (folder / WEIGHTS).chmod((folder / CONFIG).stat().st_mode)  # safetensors makes it private
        if tokenizer:
            tokenizer.save(str(folder / TOKENIZER))
        if template:
            (folder / TEMPLATE).write_bytes(safetensors.numpy.save(template))
