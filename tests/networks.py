"""Our own model at any size, and random batches for it."""

import torch

from vcflow_core.model.captioner import Language
from vcflow_core.model.decoder import DecoderConfig
from vcflow_core.model.encoder import EncoderConfig
from vcflow_core.model.losses import mixing_matrix
from vcflow_core.training.decoder import build_decoder
from vcflow_core.training.encoder import build_encoder

TINY_GPT2 = Language(gpt2={"n_embd": 16, "n_head": 2, "n_layer": 1}, vocabulary=range(9), longest=5)


def shapes_of(settings, clip_width=12, text_width=6):
    targets = settings.targets
    tokens, frames = (1 + targets.clip.grid**2, clip_width), targets.frames.count
    return {
        "early": tokens,
        "last": tokens,
        "frames": (frames, text_width),
        "text": (text_width,),
        "latents": (frames, 4, targets.vae.size // 8, targets.vae.size // 8),
        "mask": (frames, targets.labels.mask_size, targets.labels.mask_size),
    }


def build(settings, shapes, language=TINY_GPT2):
    torch.manual_seed(0)
    sizes, contrast, (tokens, width) = settings.encoder, settings.contrast, shapes["last"]
    encoder = build_encoder(
        EncoderConfig(
            encoder=sizes, contrast=contrast, tokens=tokens, clip_width=width, subjects=["a", "b"]
        )
    )
    decoder = build_decoder(
        DecoderConfig(
            decoder=settings.decoder,
            contrast=contrast,
            scheme=settings.fmri.scheme,
            concepts=settings.targets.labels.concepts,
            width=sizes.width,
            heads=sizes.heads,
            shapes=shapes,
            language=language if "caption" in settings.decoder.weights else None,
        )
    )
    decoder.names.normal_()
    decoder.projection.normal_()
    return encoder, decoder


def random_batch(settings, shapes, clips, subjects=2):
    torch.manual_seed(1)
    return {name: torch.rand(clips, *shape) for name, shape in shapes.items()} | {
        "bold": torch.randn(subjects, clips, 8921),
        "tokens": torch.randn(subjects, clips, *shapes["last"]),
        "subject": torch.arange(subjects),
        "mixing": mixing_matrix(torch.arange(clips).roll(1), torch.rand(clips)),
        "concepts": (torch.rand(clips, len(settings.targets.labels.concepts.names)) < 0.1).float(),
        "words": torch.randint(9, (clips, 5)),
    }
