"""A LoRA in AnimateDiff's layout, merged into a UNet's weights so that it costs nothing to run."""

import re
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from vcflow_core.errors import UserError, reading

# An attention layer and its projection. diffusers' copies of the files add the `unet.`.
KEY = re.compile(r"(?:unet\.)?(.+)\.processor\.(to_q|to_k|to_v|to_out)_lora\.(down|up)\.weight")
UNFIT = AttributeError, LookupError, RuntimeError, SafetensorError, UnpicklingError


def merge_lora(unet: nn.Module, path: Path, scale: float) -> None:
    """W += scale * up @ down, for each projection that the file names."""
    with reading(path, "a LoRA for this UNet", *UNFIT):
        for name, factors in _factors(path).items():
            weight = unet.get_parameter(f"{name}.weight")
            weight.addmm_(factors["up"].to(weight), factors["down"].to(weight), alpha=scale)


def _factors(path: Path) -> dict[str, dict[str, Tensor]]:
    """`up` and `down`, by the name of the linear layer that they change."""
    is_pickle = path.suffix != ".safetensors"
    state: Any = torch.load(path, "cpu", weights_only=True) if is_pickle else load_file(path)
    state = state.get("state_dict", state)
    state.pop("animatediff_config", None)
    factors: dict[str, dict[str, Tensor]] = {}
    for key, factor in state.items():
        if not (named := KEY.fullmatch(key)):
            raise UserError(
                f"{path}: holds {key}, so it is not a LoRA in AnimateDiff's layout "
                "(LAYER.processor.to_q_lora.down.weight). Set generation.diffusion.lora to such "
                "a file, or to null."
            )
        layer, projection, part = named.groups()
        name = f"{layer}.{projection.replace('to_out', 'to_out.0')}"
        factors.setdefault(name, {})[part] = factor
    if not factors:
        raise UserError(f"{path}: holds no weights. Name a LoRA, or null for none.")
    return factors
