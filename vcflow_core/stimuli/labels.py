"""A caption, concepts and a key-object mask for each clip, all model-labelled from its pixels."""

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModelForImageTextToText, AutoProcessor

from vcflow_core import settings
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.concepts import compose, embed_concepts, likeliest
from vcflow_core.stimuli.grounded import GroundedFinder
from vcflow_core.stimuli.loading import load_model, load_processor
from vcflow_core.stimuli.pixels import to_pixels
from vcflow_core.stimuli.salient import SalientFinder
from vcflow_core.support.clips import key_frame
from vcflow_core.support.hardware import device, gpu_precision

CAPTION_TOKENS = 24
# By model type, the words that its training captions began with. Without them, BLIP starts
# captions with non-words such as "arafed".
PROMPTS = {"blip": "a picture of"}


class Captioner:
    """A model that describes a picture, such as BLIP, BLIP-2 or GIT."""

    def __init__(self, name: str) -> None:
        self.model = load_model(AutoModelForImageTextToText, name)
        self.processor = load_processor(AutoProcessor, name)
        self.prompt = PROMPTS.get(self.model.config.model_type, "")

    def __call__(self, frames: np.ndarray) -> list[str]:
        prompts = [self.prompt] * len(frames) if self.prompt else None
        inputs = self.processor(images=list(frames), text=prompts, return_tensors="pt").to(device())
        with gpu_precision():
            tokens = self.model.generate(**inputs, max_new_tokens=CAPTION_TOKENS, do_sample=False)
        texts = self.processor.batch_decode(tokens, skip_special_tokens=True)
        return [text.removeprefix(self.prompt).strip() for text in texts]


class Labeller:
    def __init__(self, clip: Clip, wanted: settings.Labels) -> None:
        self.concepts = wanted.concepts
        self.names = embed_concepts(clip, wanted.concepts)
        self.captioner = Captioner(wanted.captioner) if wanted.captioner else None
        self.finder = (
            GroundedFinder(wanted.detector, wanted)
            if wanted.detector
            else SalientFinder(clip, wanted)
        )

    def __call__(self, clips: np.ndarray, embeddings: np.ndarray) -> dict[str, np.ndarray]:
        """`captions` (B,), `concepts` (B, concepts) and `mask` (B, F, m, m), from (B, F, H, W, 3)
        and the frames' CLIP embeddings (B, F, E)."""
        pixels, key = to_pixels(clips).unflatten(0, clips.shape[:2]), key_frame(clips.shape[1])
        things = self.finder(pixels)
        scenes = functional.normalize(torch.tensor(embeddings[:, key]).to(self.names), dim=1)
        place, places = likeliest(scenes, self.names[len(self.concepts.foreground) :])
        if self.captioner:
            captions = self.captioner(clips[:, key])
        else:
            foreground, backgrounds = [*self.concepts.foreground, None], self.concepts.backgrounds
            pairs = zip(things.key.tolist(), place.tolist(), strict=True)
            captions = [compose(foreground[thing], backgrounds[where]) for thing, where in pairs]
        return {
            "captions": np.array(captions),
            "concepts": torch.cat([things.present, places], dim=1).half().cpu().numpy(),
            "mask": things.masks.half().cpu().numpy(),
        }
