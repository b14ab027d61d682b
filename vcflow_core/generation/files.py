"""Decoded clips as the files that users open."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from vcflow_core.methods.predictions import Predictions
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.results import write_table


def frame_rate(clip: np.ndarray) -> Fraction:
    return Fraction(len(clip), CLIP_SECONDS)


def write_clips(
    predictions: Predictions,
    generated: Iterable[np.ndarray],
    videos: Path,
    masks: Path,
    notes: Sequence[str] = (),
) -> Iterator[np.ndarray]:
    """Writes each clip's mp4 and mask, and passes its frames on. `notes` go into the mp4s."""
    mask = predictions.get("mask")
    for row, (clip, frames) in enumerate(zip(predictions.clips, generated, strict=True)):
        name = Path(clip.video, f"{clip.number:04d}")
        write_mp4(videos / f"{name}.mp4", frames, frame_rate(frames), notes[row] if notes else "")
        if mask is not None:
            (masks / clip.video).mkdir(parents=True, exist_ok=True)
            mask_picture(mask[row]).save(masks / f"{name}.png")
        yield frames


def mask_picture(mask: np.ndarray) -> Image.Image:
    """The key object's probability (F, m, m), with the frames side by side."""
    return Image.fromarray((255 * np.hstack(list(mask))).round().astype(np.uint8))


def clip_names(predictions: Predictions) -> pd.DataFrame:
    """The columns that name each clip: `video`, where that is known, and `clip`."""
    names = pd.DataFrame({"video": c.video, "clip": f"{c.number:04d}"} for c in predictions.clips)
    return names if predictions.clips[0].video else names[["clip"]]


def write_numbers(
    folder: Path, predictions: Predictions, simulated: bool, more: Mapping[str, Any]
) -> None:
    """Writes clips.tsv, which ends with the `more` columns, and the arrays that have its rows."""
    names = clip_names(predictions)
    described = pd.DataFrame(
        {
            "start": clip.number * CLIP_SECONDS,
            "end": (clip.number + 1) * CLIP_SECONDS,
            "caption": clip.caption,
            "concepts": ", ".join(clip.concepts),
            "simulated": simulated,
            "confidence": clip.confidence,
        }
        for clip in predictions.clips
    )
    write_table(folder / "clips.tsv", pd.concat([names, described, pd.DataFrame(more)], axis=1))
    np.save(folder / "embeddings.npy", predictions["pooled"][:].astype(np.float32))
    for name, columns in (
        ("probabilities", predictions.attrs["concepts"]),
        ("evidence", VISUAL_AREAS),
    ):
        values = predictions[name][:].astype(float).round(4) if name in predictions else None
        table = pd.concat([names, pd.DataFrame(values, columns=columns)], axis=1)
        write_table(folder / f"{name}.tsv", table.assign(simulated=simulated))
