"""Decoded clips as the files that users open."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from vcflow_core.methods.predictions import Predictions
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.clips import CLIP_SECONDS


def frame_rate(clip: np.ndarray) -> Fraction:
    return Fraction(len(clip), CLIP_SECONDS)


def write_clips(
    predictions: Predictions, generated: Iterable[np.ndarray], videos: Path, masks: Path
) -> Iterator[np.ndarray]:
    """Writes each clip's mp4 and mask, and passes its frames on."""
    mask = predictions.get("mask")
    for row, (clip, frames) in enumerate(zip(predictions.clips, generated, strict=True)):
        name = Path(clip.video, f"{clip.number:04d}")
        write_mp4(videos / f"{name}.mp4", frames, frame_rate(frames))
        if mask is not None:
            (masks / clip.video).mkdir(parents=True, exist_ok=True)
            mask_picture(mask[row]).save(masks / f"{name}.png")
        yield frames


def mask_picture(mask: np.ndarray) -> Image.Image:
    """The key object's probability (F, m, m), with the frames side by side."""
    return Image.fromarray((255 * np.hstack(list(mask))).round().astype(np.uint8))


def clip_table(predictions: Predictions, simulated: bool) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "video": clip.video,
            "clip": f"{clip.number:04d}",
            "start": clip.number * CLIP_SECONDS,
            "end": (clip.number + 1) * CLIP_SECONDS,
            "caption": clip.caption,
            "concepts": ", ".join(clip.concepts),
            "simulated": simulated,
        }
        for clip in predictions.clips
    )
