"""Decoded clips as the files that users open."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.clips import CLIP_SECONDS


def frame_rate(clip: np.ndarray) -> Fraction:
    return Fraction(len(clip), CLIP_SECONDS)


def write_clip(folder: Path, index: int, frames: np.ndarray) -> None:
    write_mp4(folder / f"{index:04d}.mp4", frames, frame_rate(frames))


def write_mask(folder: Path, index: int, mask: np.ndarray) -> None:
    """The key object's probability (F, m, m), with the frames side by side."""
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray((255 * np.hstack(list(mask))).round().astype(np.uint8)).save(
        folder / f"{index:04d}.png"
    )


def clip_row(index: int, caption: str, concepts: list[str], simulated: bool) -> dict[str, object]:
    return {
        "clip": f"{index:04d}",
        "start": index * CLIP_SECONDS,
        "end": (index + 1) * CLIP_SECONDS,
        "caption": caption,
        "concepts": ", ".join(concepts),
        "simulated": simulated,
    }
