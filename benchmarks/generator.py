"""The diffusion generator with random weights, at full or toy size, in the hub's layouts."""

from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from torch import Tensor

SD_SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "steps_offset": 1,
    "set_alpha_to_one": False,
    "skip_prk_steps": True,
}
# Each network's departures from the defaults of its class.
FULL: dict[str, Any] = {
    "unet": {"cross_attention_dim": 768},
    "text": {"hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072},
    "motion": {},
    "control": {},
    "vae": {"block_out_channels": (128, 256, 512, 512), "layers_per_block": 2},
    "embedding": 1280,
}
_TOY_UNET = {
    "block_out_channels": (8, 16),
    "layers_per_block": 1,
    "norm_num_groups": 2,
    "cross_attention_dim": 16,
    "attention_head_dim": 2,
}
TOY: dict[str, Any] = {
    "unet": {
        "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
        "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
        **_TOY_UNET,
    },
    "text": {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "max_position_embeddings": 32,
    },
    "motion": {
        "block_out_channels": (8, 16),
        "motion_layers_per_block": 1,
        "motion_norm_num_groups": 2,
    },
    "control": {
        "down_block_types": ("CrossAttnDownBlockMotion", "DownBlockMotion"),
        "motion_num_attention_heads": 2,
        **_TOY_UNET,
    },
    "vae": {"block_out_channels": (8,) * 4, "norm_num_groups": 2},
    "embedding": 24,
}


def clip_tokenizer(length: int = 32) -> Any:
    """Of single bytes, so that it needs no download."""
    letters = sorted(ByteLevel.alphabet())
    words = [*letters, *(f"{each}</w>" for each in letters), "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {word: index for index, word in enumerate(words)}
    return transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=length)


def ip_adapter_weights(unet: Any, embedding: int) -> dict[str, Tensor]:
    """With the published file's names: keys and values for every second attention processor."""
    width = unet.config.cross_attention_dim
    weights = {
        "image_proj.proj.weight": torch.randn(4 * width, embedding),
        "image_proj.proj.bias": torch.zeros(4 * width),
        "image_proj.norm.weight": torch.ones(width),
        "image_proj.norm.bias": torch.zeros(width),
    }
    for index, name in enumerate(unet.attn_processors):
        if name.endswith("attn2.processor"):
            shape = unet.get_submodule(name.removesuffix(".processor")).to_k.weight.shape
            for part in "kv":
                weights[f"ip_adapter.{index}.to_{part}_ip.weight"] = torch.randn(shape) / width**0.5
    return weights


def random_networks(sizes: dict[str, Any]) -> dict[str, Any]:
    """By the folder that each is saved in."""
    torch.manual_seed(0)
    ends = {"vocab_size": 514, "bos_token_id": 512, "eos_token_id": 513}
    text = transformers.CLIPTextConfig(**ends, **sizes["text"])
    control = diffusers.SparseControlNetModel(**sizes["control"])
    for name, weights in control.named_parameters():
        if name.startswith("controlnet_") and weights.ndim > 1:  # which start at zero, unheard
            torch.nn.init.normal_(weights, std=weights[0].numel() ** -0.5)
    return {
        "sd/unet": diffusers.UNet2DConditionModel(**sizes["unet"]),
        "sd/text_encoder": transformers.CLIPTextModel(text),
        "sd/tokenizer": clip_tokenizer(text.max_position_embeddings),
        "sd/scheduler": diffusers.PNDMScheduler(**SD_SCHEDULE),
        "motion": diffusers.MotionAdapter(use_motion_mid_block=False, **sizes["motion"]),
        "control": control,
        "vae": diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            **sizes["vae"],
        ),
    }


def save_generator(root: Path, sizes: dict[str, Any]) -> dict[str, Any]:
    """The settings under generation.diffusion that name its folders. The VAE is in `vae`."""
    networks = random_networks(sizes)
    for folder, network in networks.items():
        network.save_pretrained(root / folder)
    files = {
        "ip/models/ip-adapter_sd15_vit-G.safetensors": ip_adapter_weights(
            networks["sd/unet"], sizes["embedding"]
        ),
        "lightning/animatediff_lightning_4step_diffusers.safetensors": diffusers.MotionAdapter(
            **sizes["motion"]
        ).state_dict(),
    }
    for name, weights in files.items():
        (root / name).parent.mkdir(parents=True)
        save_file(weights, root / name)
    return {
        "base": str(root / "sd"),
        "motion": str(root / "motion"),
        "control": str(root / "control"),
        "image_prompt": {"model": str(root / "ip")},
        "lightning": {"model": str(root / "lightning")},
    }
