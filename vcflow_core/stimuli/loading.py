"""Loading a transformers or diffusers model, whole or not at all."""

from typing import Any

import torch
from safetensors import SafetensorError
from transformers.utils import logging

from vcflow_core.errors import UserError, reading
from vcflow_core.support.hardware import frozen
from vcflow_core.support.hub import TRANSFORMERS, locate


def load_model(
    kind: Any,
    name: str,
    files: tuple[str, ...] = TRANSFORMERS,
    dtype: torch.dtype = torch.float32,
    **options: Any,
) -> Any:
    """Refuses a file that lacks some weights, which the libraries would fill in at random."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with reading(name, f"a model for {kind.__name__}", RuntimeError, SafetensorError):
        model, report = kind.from_pretrained(
            locate(name, files),
            use_safetensors=True,
            dtype=dtype,
            output_loading_info=True,
            **options,
        )
    if lacking := sorted(report["missing_keys"]):
        raise UserError(
            f"{name}: lacks {len(lacking)} weights of a {type(model).__name__}, such as "
            f"{lacking[0]}. Name a model that was trained for this role."
        )
    return frozen(model)


def load_processor(
    kind: Any, name: str, files: tuple[str, ...] = TRANSFORMERS, **options: Any
) -> Any:
    with reading(name, f"the files of an {kind.__name__}"):
        return kind.from_pretrained(locate(name, files), **options)
