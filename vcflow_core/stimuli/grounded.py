"""The key object as the paper's peers find it: an open-vocabulary detector, then SAM."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import (
    AutoImageProcessor,
    AutoModelForZeroShotObjectDetection,
    AutoTokenizer,
    SamModel,
)
from transformers.image_transforms import center_to_corners_format

from vcflow_core import settings
from vcflow_core.stimuli.concepts import KeyObjects, with_article
from vcflow_core.stimuli.loading import load_model, load_processor
from vcflow_core.stimuli.pixels import normalise, resize
from vcflow_core.support.hardware import device, gpu_precision

DETECTED = 0.2  # the detector's mean confidence over a clip's frames


def choose_key_object(present: Tensor, boxes: Tensor, actors: int) -> int:
    """The concept that moves most, actors first; -1 if none is present.

    `present` is (K,), and `boxes` (F, K, 4) has each concept's corners in each frame.
    """
    if present[:actors].any():
        present = present & (torch.arange(len(present), device=present.device) < actors)
    moved = boxes.diff(dim=0).abs().sum(dim=(0, 2))
    return int(moved.where(present, -1).argmax()) if present.any() else -1


class GroundedFinder:
    def __init__(self, detector: str, wanted: settings.Labels) -> None:
        self.wanted = wanted
        self.detector = load_model(AutoModelForZeroShotObjectDetection, detector)
        self.segmenter = load_model(SamModel, wanted.segmenter)
        self.processors = {
            model: load_processor(AutoImageProcessor, name)
            for model, name in ((self.detector, detector), (self.segmenter, wanted.segmenter))
        }
        names = [f"a photo of {with_article(name)}" for name in wanted.concepts.foreground]
        self.queries = load_processor(AutoTokenizer, detector)(
            names, padding=True, truncation=True, return_tensors="pt"
        ).to(device())

    def __call__(self, pixels: Tensor) -> KeyObjects:
        """From clips (B, F, 3, H, W) in [0, 1]."""
        keys, present, masks = [], [], []
        for clip in pixels:
            confidence, boxes = self._detect(clip)
            present.append(confidence.mean(dim=0) > DETECTED)
            keys.append(
                key := choose_key_object(present[-1], boxes, len(self.wanted.concepts.actors))
            )
            empty = clip.new_zeros(len(clip), self.wanted.mask_size, self.wanted.mask_size)
            masks.append(self.outline(clip, boxes[:, key]) if key >= 0 else empty)
        return KeyObjects(torch.tensor(keys), torch.stack(present), torch.stack(masks))

    def _inputs(self, model: Any, frames: Tensor) -> Tensor:
        """Frames are square, so neither model's padding applies."""
        processor, side = self.processors[model], model.config.vision_config.image_size
        return normalise(resize(frames, (side, side)), processor.image_mean, processor.image_std)

    def _detect(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Each concept's best confidence (F, K) and its box's corners (F, K, 4) in [0, 1]."""
        queries = {
            n: self.queries[n].repeat(len(frames), 1) for n in ("input_ids", "attention_mask")
        }
        with gpu_precision():
            found = self.detector(pixel_values=self._inputs(self.detector, frames), **queries)
        best, place = found.logits.float().max(dim=1)
        boxes = found.pred_boxes.float().take_along_dim(place[..., None], dim=1)
        return best.sigmoid(), center_to_corners_format(boxes).clamp(0, 1)

    def outline(self, frames: Tensor, boxes: Tensor) -> Tensor:
        """SAM's mask (F, size, size) inside each frame's box (F, 4)."""
        inputs = self._inputs(self.segmenter, frames)
        with gpu_precision():
            found = self.segmenter(
                inputs, input_boxes=boxes[:, None] * inputs.shape[-1], multimask_output=False
            )
        inside = (found.pred_masks[:, 0, 0] > 0).float()
        return functional.adaptive_avg_pool2d(inside, self.wanted.mask_size)
