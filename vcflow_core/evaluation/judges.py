"""The pretrained models that look at true and decoded clips. Each sees a clip once."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.models.video import R3D_18_Weights
from transformers import (
    AutoImageProcessor,
    AutoModelForImageClassification,
    AutoModelForVideoClassification,
)

from vcflow_core import settings
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.loading import load_model, load_processor
from vcflow_core.stimuli.pixels import normalise, once_per_picture, resize, to_pixels
from vcflow_core.support.hardware import batch_size, fast, fast_precision
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Table

FEATURES = ("frame", "video", "clip")


class Classifier:
    """Sees the whole picture, scaled to its input size."""

    def __init__(self, kind: type, name: str, **config: Any) -> None:
        self.model = fast(load_model(kind, name, **config))
        self.processor = load_processor(AutoImageProcessor, name)

    def __call__(self, pixels: Tensor) -> Tensor:
        """Logits from (..., 3, H, W) in [0, 1]."""
        sized = resize(pixels.flatten(0, -4), [self.model.config.image_size] * 2)
        inputs = normalise(sized, self.processor.image_mean, self.processor.image_std)
        with fast_precision():
            logits: Tensor = self.model(inputs.unflatten(0, pixels.shape[:-3])).logits
        return logits.float()


class Judges:
    def __init__(self, models: settings.Evaluation, frames: int) -> None:
        self.clip = Clip(models.clip)
        self.frame = Classifier(AutoModelForImageClassification, models.frame_classifier)
        self.video = None
        if not models.video_classifier:
            actions = R3D_18_Weights.KINETICS400_V1.meta["categories"]
            self.actions = self.clip.embed_texts([f"a video of {action}" for action in actions])
        else:
            kind = AutoModelForVideoClassification
            self.video = Classifier(kind, models.video_classifier, num_frames=frames)

    def features(self, clips: Table) -> dict[str, np.ndarray]:
        """Scores `frame` (n, F, 1000) and `video` (n, 400); embeddings `clip` (n, F, E)."""
        found = defaultdict(list)
        for rows in in_batches(len(clips), batch_size(clips.shape[1]), "classifying"):
            batch = clips[rows]
            frame, clip = once_per_picture(self._look, batch)
            if self.video:
                video = self.video(to_pixels(batch).unflatten(0, batch.shape[:2]))
            else:
                video = clip.mean(dim=1) @ self.actions.T
            for name, values in zip(FEATURES, (frame, video, clip), strict=True):
                found[name].append(values.cpu())
        return {name: torch.cat(parts).numpy() for name, parts in found.items()}

    def _look(self, frames: np.ndarray) -> list[Tensor]:
        pixels = to_pixels(frames)
        return [self.frame(pixels), self.clip.embed_pixels(pixels)]
