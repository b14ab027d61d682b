"""The key object as the paper's peers find it: an open-vocabulary detector, then SAM."""

from typing import Any

import torch
from torch import Tensor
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
from vcflow_core.stimuli.pixels import normalise, once_per_picture, pool, resize
from vcflow_core.support.hardware import device, gpu_precision

DETECTED = 0.2  # the detector's mean confidence over a clip's frames
RIVAL = 0.3  # of a frame's best confidence in a concept, for a box to count as another instance


def follow(confidence: Tensor, boxes: Tensor) -> Tensor:
    """The corners (F, K, 4) of one instance of each concept; NaN in frames that lack the concept.

    Each frame has N detections: `confidence` (F, N, K) and `boxes` (F, N, 4). The most confident
    box would jump between instances, so take the one nearest to the clip's most confident.
    """
    best = confidence.amax(dim=1)
    surest = boxes.flatten(0, 1)[confidence.flatten(0, 1).argmax(dim=0)]
    distance = (boxes[:, :, None] - surest).abs().sum(dim=-1)
    nearest = distance.where(confidence >= RIVAL * best[:, None], torch.inf).argmin(dim=1)
    followed = boxes.take_along_dim(nearest[..., None], dim=1)
    return followed.where(best[..., None] > DETECTED / 2, torch.nan)


def choose_key_object(present: Tensor, boxes: Tensor, actors: int) -> int:
    """The concept that moves most, actors first; -1 if none is present.

    `present` is (K,), and `boxes` (F, K, 4) has each concept's corners in each frame, or NaN.
    """
    if present[:actors].any():
        present = present & (torch.arange(len(present), device=present.device) < actors)
    moved = boxes.diff(dim=0).abs().nansum(dim=(0, 2))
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
            confidence, boxes = (each[0] for each in once_per_picture(self._detect, clip[None]))
            boxes = follow(confidence, boxes)
            present.append(confidence.amax(dim=1).mean(dim=0) > DETECTED)
            key = choose_key_object(present[-1], boxes, len(self.wanted.concepts.actors))
            keys.append(key)
            empty = clip.new_zeros(len(clip), self.wanted.mask_size, self.wanted.mask_size)
            masks.append(self.outline(clip, boxes[:, key]) if key >= 0 else empty)
        return KeyObjects(torch.tensor(keys), torch.stack(present), torch.stack(masks))

    def _inputs(self, model: Any, frames: Tensor) -> Tensor:
        """Frames are square, so neither model's padding applies."""
        processor, side = self.processors[model], model.config.vision_config.image_size
        return normalise(resize(frames, (side, side)), processor.image_mean, processor.image_std)

    def _detect(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Each detection's confidence in each concept (F, N, K), and its corners (F, N, 4)."""
        queries = {
            n: self.queries[n].repeat(len(frames), 1) for n in ("input_ids", "attention_mask")
        }
        with gpu_precision():
            found = self.detector(pixel_values=self._inputs(self.detector, frames), **queries)
        corners = center_to_corners_format(found.pred_boxes.float())
        return found.logits.float().sigmoid(), corners.clamp(0, 1)

    def _embed(self, frames: Tensor) -> list[Tensor]:
        with gpu_precision():
            return [self.segmenter.get_image_embeddings(self._inputs(self.segmenter, frames))]

    def outline(self, frames: Tensor, boxes: Tensor) -> Tensor:
        """SAM's mask (F, size, size) for each frame's box (F, 4); empty where that is NaN."""
        (embeddings,) = once_per_picture(self._embed, frames[None])
        side = self.segmenter.config.vision_config.image_size
        found = self.segmenter(
            image_embeddings=embeddings[0].float(),
            input_boxes=side * boxes.nan_to_num()[:, None],
            multimask_output=True,
        )
        # The largest of SAM's three masks is the whole object; its single mask may be only a part.
        masks = found.pred_masks[:, 0] > 0
        largest = masks.sum(dim=(2, 3), keepdim=True).argmax(dim=1, keepdim=True)
        inside = masks.take_along_dim(largest, dim=1)[:, 0] & boxes[:, :1, None].isfinite()
        return pool(inside.float(), self.wanted.mask_size)
