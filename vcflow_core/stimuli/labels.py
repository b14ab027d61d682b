"""A caption, concepts and a key-object mask for each clip, all model-labelled from its pixels."""

import numpy as np
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from vcflow_core import settings
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.concepts import embed_concepts, likeliest, with_article
from vcflow_core.stimuli.grounded import GroundedFinder
from vcflow_core.stimuli.loading import load_model, load_processor
from vcflow_core.stimuli.pixels import to_pixels
from vcflow_core.stimuli.salient import SalientFinder
from vcflow_core.support.clips import key_frame
from vcflow_core.support.hardware import device, gpu_precision

CAPTION_TOKENS = 24


class Captioner:
    """A model that describes a picture unprompted, such as BLIP, BLIP-2 or GIT."""

    def __init__(self, name: str) -> None:
        self.model = load_model(AutoModelForImageTextToText, name)
        self.processor = load_processor(AutoProcessor, name)

    def __call__(self, frames: np.ndarray) -> list[str]:
        inputs = self.processor(images=list(frames), return_tensors="pt").to(device())
        with gpu_precision():
            tokens = self.model.generate(**inputs, max_new_tokens=CAPTION_TOKENS, do_sample=False)
        return [
            text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=True)
        ]


class Labeller:
    def __init__(self, clip: Clip, wanted: settings.Labels) -> None:
        self.clip, self.concepts = clip, wanted.concepts
        self.names = embed_concepts(clip, wanted.concepts)
        self.captioner = Captioner(wanted.captioner) if wanted.captioner else None
        self.finder = (
            GroundedFinder(wanted.detector, wanted)
            if wanted.detector
            else SalientFinder(clip, wanted)
        )

    def __call__(self, clips: np.ndarray) -> dict[str, np.ndarray]:
        """`captions` (B,), `concepts` (B, K) and `mask` (B, F, m, m), from (B, F, H, W, 3)."""
        pixels, key = to_pixels(clips).unflatten(0, clips.shape[:2]), key_frame(clips.shape[1])
        things = self.finder(pixels)
        scenes = self.clip.embed_pixels(pixels[:, key])
        place, places = likeliest(scenes, self.names[len(self.concepts.foreground) :])
        if self.captioner:
            captions = self.captioner(clips[:, key])
        else:
            captions = list(map(self._compose, things.key.tolist(), place.tolist()))
        return {
            "captions": np.array(captions),
            "concepts": torch.cat([things.present, places], dim=1).half().cpu().numpy(),
            "mask": things.masks.half().cpu().numpy(),
        }

    def _compose(self, thing: int, place: int) -> str:
        scene = f"the {self.concepts.backgrounds[place]}"
        if thing < 0:
            return scene
        return f"{with_article(self.concepts.foreground[thing])} in front of {scene}"
