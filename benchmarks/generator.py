"""The diffusion generator with random weights, at full or toy size, in the hub's layouts."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import diffusers
import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from vcflow_core.config import load_settings
from vcflow_core.generation.diffusion import DiffusionGenerator, video_schedule
from vcflow_core.generation.networks import Networks, video_scheduler
from vcflow_core.settings import Diffusion
from vcflow_core.stimuli.vae import Vae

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


def lora_weights(unet: Any, rank: int = 2) -> dict[str, Tensor]:
    """With the names of AnimateDiff's domain adapter: every projection of every attention layer."""
    weights = {}
    for name in unet.attn_processors:
        layer = unet.get_submodule(name.removesuffix(".processor"))
        linear = {"q": layer.to_q, "k": layer.to_k, "v": layer.to_v, "out": layer.to_out[0]}
        for part, projection in linear.items():
            outputs, inputs = projection.weight.shape
            weights[f"{name}.to_{part}_lora.down.weight"] = torch.randn(rank, inputs) / inputs**0.5
            weights[f"{name}.to_{part}_lora.up.weight"] = torch.randn(outputs, rank) / 4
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
    (root / "lora").mkdir()
    torch.save(lora_weights(networks["sd/unet"]), root / "lora/v3_sd15_adapter.ckpt")
    return {
        "base": str(root / "sd"),
        "motion": str(root / "motion"),
        "lora": {"model": str(root / "lora")},
        "control": str(root / "control"),
        "image_prompt": {"model": str(root / "ip")},
        "lightning": {"model": str(root / "lightning")},
    }


def meta_generator(wanted: Diffusion) -> DiffusionGenerator:
    """At full size on the meta device, which has shapes and no numbers."""
    with torch.device("meta"):
        unet, text, tokenizer, _, motion, control, autoencoder = random_networks(FULL).values()
        adapter: dict[str, dict[str, Tensor]] = {"image_proj": {}, "ip_adapter": {}}
        for name, weights in ip_adapter_weights(unet, FULL["embedding"]).items():
            part, _, rest = name.partition(".")
            adapter[part][rest] = weights
        unet._load_ip_adapter_weights([adapter], low_cpu_mem_usage=False)
        video_unet = diffusers.UNetMotionModel.from_unet2d(unet, motion)
    with (
        patch("vcflow_core.stimuli.vae.load_model", return_value=autoencoder),
        patch("vcflow_core.stimuli.vae.use_winograd"),  # which only a CPU uses
    ):
        vae = Vae("meta")
    schedulers = diffusers.DDIMScheduler(), video_scheduler(SD_SCHEDULE, wanted)
    networks = Networks(tokenizer, text, unet, video_unet, control, *schedulers)
    return DiffusionGenerator(networks, vae, wanted, 0)


def meta_clips(generate: DiffusionGenerator, clips: int, masked: bool = True) -> Any:
    """Its pixels (clips, frames, 3, H, W), from predictions of the `paper` preset's shapes."""
    shapes = {"latents": (4, 32, 32), "image": (FULL["embedding"],), "mask": (64, 64)}
    predicted = {name: np.zeros((clips, 6, *shape), np.float32) for name, shape in shapes.items()}
    if not masked:
        del predicted["mask"]
    with patch("vcflow_core.generation.diffusion.to_frames", lambda pixels: pixels):
        return generate(predicted, ["a cat"] * clips, range(clips))


def operations(wanted: Diffusion, masked: bool = True) -> dict[str, float]:
    """The TFLOP of one clip, by network. One step is counted, as all steps cost the same."""
    one_step = {"sampler": "ddim", "steps": 1, "strength": 1, "image_steps": 1}
    generate = meta_generator(wanted.model_copy(update=one_step))
    steps, strength, generate.guidance = video_schedule(wanted)
    with FlopCounterMode(display=False) as counter:
        meta_clips(generate, 1, masked)
    repeats = dict.fromkeys(["UNetMotionModel", "SparseControlNetModel"], round(steps * strength))
    repeats["UNet2DConditionModel"] = wanted.image_steps
    return {
        name: repeats.get(name, 1) * sum(counts.values()) / 1e12
        for name, counts in counter.get_flop_counts().items()
        if "." not in name and name != "Global"
    }


if __name__ == "__main__":
    for sampler in ("ddim", "lightning"):
        settings = load_settings({"generation": {"diffusion": {"sampler": sampler}}})
        found = operations(settings.generation.diffusion)
        parts = ", ".join(f"{name} {count:.1f}" for name, count in found.items() if count > 0.05)
        print(f"{sampler}: {sum(found.values()):.1f} TFLOP a clip ({parts})")
