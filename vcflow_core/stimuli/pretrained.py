"""Loading a transformers model, whole or not at all."""

from typing import Any

from transformers.utils import logging

from vcflow_core.errors import UserError, reading
from vcflow_core.hardware import frozen
from vcflow_core.weights import TRANSFORMERS, locate


def load_model(kind: Any, name: str, **config: Any) -> Any:
    """Refuses a file that lacks some weights, which transformers would fill in at random."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with reading(name, f"a model for {kind.__name__}", RuntimeError):
        model, report = kind.from_pretrained(
            locate(name, TRANSFORMERS),
            use_safetensors=True,
            dtype="float32",
            output_loading_info=True,
            **config,
        )
    if lacking := sorted(report["missing_keys"]):
        raise UserError(
            f"{name}: lacks {len(lacking)} weights of a {type(model).__name__}, such as "
            f"{lacking[0]}. Name a model that was trained for this role."
        )
    return frozen(model)


def load_processor(kind: Any, name: str) -> Any:
    with reading(name, f"the files of an {kind.__name__}"):
        return kind.from_pretrained(locate(name, TRANSFORMERS))
