"""Tiny random-weight models of the real classes, saved in the layouts that the hub has."""

import json

import diffusers
import open_clip
import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

EMBEDDING, TEXT_WIDTH = 24, 16
LAYERS = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
BYTES = sorted(ByteLevel.alphabet())
UNET = {"block_out_channels": (8, 16), "layers_per_block": 1, "norm_num_groups": 2}
PIXELS = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
SD_SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "steps_offset": 1,
    "set_alpha_to_one": False,
    "skip_prk_steps": True,
}


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def clip_tokenizer():
    words = [*BYTES, *(f"{byte}</w>" for byte in BYTES), "<|startoftext|>", "<|endoftext|>"]
    return tf.CLIPTokenizer(vocab=numbered(words), merges=[], model_max_length=32)


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def lively(model):
    """Layers that start at zero would hide whether their input matters."""
    for weights in model.parameters():
        if weights.ndim > 1 and not weights.any():
            torch.nn.init.normal_(weights, std=0.2)
    return model


def clip(folder):
    config = {
        "embed_dim": EMBEDDING,
        "vision_cfg": {
            "image_size": 32,
            "layers": 2,
            "width": 32,
            "patch_size": 8,
            "head_width": 16,
        },
        "text_cfg": {
            "context_length": 77,
            "vocab_size": 49408,
            "width": 8,
            "heads": 2,
            "layers": 1,
        },
    }
    folder.mkdir(parents=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return str(folder)


def gpt2(folder):
    tokenizer = tf.GPT2Tokenizer(vocab=numbered([*BYTES, "<|endoftext|>"]), merges=[])
    ends = {"bos_token_id": 256, "eos_token_id": 256}
    config = tf.GPT2Config(vocab_size=257, n_embd=16, n_head=2, n_layer=1, n_positions=64, **ends)
    return save(folder, tf.GPT2LMHeadModel(config), tokenizer)


def vae(folder):
    blocks = {
        f"{way}_block_types": (f"{name}Block2D",) * 4
        for way, name in (("down", "DownEncoder"), ("up", "UpDecoder"))
    }
    return save(
        folder, diffusers.AutoencoderKL(block_out_channels=(8,) * 4, norm_num_groups=2, **blocks)
    )


def small_models(root):
    """Settings that name the tiny counterpart of each model of `small`."""
    torch.manual_seed(0)
    processor = tf.ViTImageProcessor(size={"height": 32, "width": 32}, **PIXELS)
    vit = tf.ViTForImageClassification(tf.ViTConfig(image_size=32, num_labels=1000, **LAYERS))
    dino = tf.Dinov2Model(tf.Dinov2Config(image_size=32, patch_size=4, **LAYERS))
    name = clip(root / "clip")
    return {
        "targets": {
            "frames": {"count": 4, "size": 32},
            "clip": {"model": name, "early_layer": 1, "grid": 2},
            "vae": {"model": vae(root / "vae"), "size": 32},
            "labels": {"mask_size": 8, "patch_model": save(root / "dino", dino, processor)},
        },
        "decoder": {"captions": {"model": gpt2(root / "gpt2")}},
        "evaluation": {"frame_classifier": save(root / "vit", vit, processor), "clip": name},
    }


def videomae(folder):
    model = tf.VideoMAEForVideoClassification(
        tf.VideoMAEConfig(image_size=32, num_labels=400, **LAYERS)
    )
    return save(folder, model, tf.VideoMAEImageProcessor(**PIXELS))


def labellers(root):
    """The captioner, detector and segmenter of `paper`."""
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"word{n}" for n in range(59))]
    ids = {"vocab_size": 64, "bos_token_id": 2, "sep_token_id": 3, "eos_token_id": 3}
    vision = {"image_size": 32, "patch_size": 8, **LAYERS}
    blip = tf.BlipForConditionalGeneration(
        tf.BlipConfig(
            text_config={**LAYERS, **ids, "encoder_hidden_size": 16}, vision_config=vision
        )
    )
    blip_processor = tf.BlipProcessor(
        tf.BlipImageProcessor(size={"height": 32, "width": 32}),
        tf.BertTokenizer(vocab=numbered(words)),
    )
    text = {
        **LAYERS,
        "vocab_size": 514,
        "max_position_embeddings": 32,
        "bos_token_id": 512,
        "eos_token_id": 513,
    }
    owl = tf.Owlv2ForObjectDetection(
        tf.Owlv2Config(text_config=text, vision_config=vision, projection_dim=16)
    )
    sam = tf.SamModel(
        tf.SamConfig(
            vision_config={
                **vision,
                "output_channels": 16,
                "num_pos_feats": 8,
                "mlp_dim": 16,
                "window_size": 2,
                "global_attn_indexes": [0],
            },
            prompt_encoder_config={"hidden_size": 16, "image_size": 32, "patch_size": 8},
            mask_decoder_config={
                "hidden_size": 16,
                "mlp_dim": 16,
                "num_attention_heads": 2,
                "iou_head_hidden_dim": 16,
            },
        )
    )
    return {
        "captioner": save(root / "blip", blip, blip_processor),
        "detector": save(root / "owl", owl, tf.Owlv2ImageProcessor(), clip_tokenizer()),
        "segmenter": save(root / "sam", sam, tf.SamImageProcessor()),
    }


def ip_adapter_weights(unet, embedding):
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
            weights |= {
                f"ip_adapter.{index}.to_{x}_ip.weight": 0.3 * torch.randn(shape) for x in "kv"
            }
    return weights


def diffusion(root):
    """The settings of a tiny diffusion generator."""
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=TEXT_WIDTH,
        attention_head_dim=2,
        **UNET,
    )
    text = tf.CLIPTextConfig(
        vocab_size=514, max_position_embeddings=32, bos_token_id=512, eos_token_id=513, **LAYERS
    )
    save(root / "sd/unet", unet)
    save(root / "sd/text_encoder", tf.CLIPTextModel(text))
    save(root / "sd/tokenizer", clip_tokenizer())
    save(root / "sd/scheduler", diffusers.PNDMScheduler(**SD_SCHEDULE))

    sizes = {
        "block_out_channels": (8, 16),
        "motion_layers_per_block": 1,
        "motion_norm_num_groups": 2,
    }
    control = diffusers.SparseControlNetModel(
        down_block_types=("CrossAttnDownBlockMotion", "DownBlockMotion"),
        cross_attention_dim=TEXT_WIDTH,
        attention_head_dim=2,
        motion_num_attention_heads=2,
        **UNET,
    )
    (root / "ip/models").mkdir(parents=True)
    save_file(
        ip_adapter_weights(unet, EMBEDDING), root / "ip/models/ip-adapter_sd15_vit-G.safetensors"
    )
    (root / "lightning").mkdir()
    save_file(
        diffusers.MotionAdapter(**sizes).state_dict(),
        root / "lightning/animatediff_lightning_4step_diffusers.safetensors",
    )
    return {
        "base": str(root / "sd"),
        "motion": save(
            root / "motion", diffusers.MotionAdapter(use_motion_mid_block=False, **sizes)
        ),
        "control": save(root / "control", lively(control)),
        "image_prompt": {"model": str(root / "ip")},
        "lightning": {"model": str(root / "lightning")},
        "steps": 4,
        "frames": 8,
        "image_size": 32,
        "image_steps": 2,
    }
