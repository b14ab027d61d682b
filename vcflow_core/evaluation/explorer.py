"""What a page needs to find any clip and show its details."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from vcflow_core.evaluation.outlines import flat_cortex
from vcflow_core.evaluation.report import data_url
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.clips import CLIP_SECONDS, key_frame
from vcflow_core.support.store import Rows

TRACKS = 8  # concepts on the timeline
THUMBNAIL, MASK = 56, 24  # pixels


def explorer(
    predicted: Predictions,
    numbers: pd.DataFrame,
    matches: pd.DataFrame | None,
    more: Mapping[str, Sequence[object]],
) -> dict[str, Any]:
    """`numbers` has a row for each clip, and `more` a value for each under every name.

    `matches` is a `match_table`, perhaps with a `picture` column that numbers the thumbnails.
    """
    columns: dict[str, Sequence[object]] = {"numbers": _listed(numbers), **more}
    if "evidence" in predicted:
        columns["evidence"] = _listed(pd.DataFrame(predicted["evidence"][:]))
    if "mask" in predicted:
        columns["mask"] = mask_thumbnails(predicted["mask"])
    if matches is not None:
        columns["matches"] = _by_clip(matches, len(predicted.clips))
    # Where every file is a single clip, as images are, only the running time says anything.
    stills = not any(clip.number for clip in predicted.clips)
    clips = [
        {
            "video": clip.video,
            "number": clip.number,
            "start": CLIP_SECONDS * (row if stills else clip.number),
            "caption": clip.caption,
            "concepts": clip.concepts,
            "confidence": clip.confidence,
            **{name: values[row] for name, values in columns.items()},
        }
        for row, clip in enumerate(predicted.clips)
    ]
    return {
        "data": {"clips": clips, "seconds": CLIP_SECONDS, "tracks": _tracks(predicted)},
        "numbers": list(numbers.columns),
        "cortex": flat_cortex() if "evidence" in predicted else None,
    }


def _listed(table: pd.DataFrame) -> list[list[float | None]]:
    rounded = table.astype(float).round(3)
    return rounded.astype(object).where(np.isfinite(rounded), None).to_numpy().tolist()


def _by_clip(matches: pd.DataFrame, clips: int) -> list[list[dict[str, Any]]]:
    kept = matches.filter(["source", "source_clip", "probability", "tile", "picture"]).round(3)
    records = kept.astype(object).where(kept.notna(), None).to_dict("records")
    found: list[list[Any]] = [[] for _ in range(clips)]
    for row, record in zip(kept.index, records, strict=True):
        found[row].append(record)
    return found


def _tracks(predicted: Predictions) -> list[dict[str, Any]]:
    """The concepts whose probability varies most."""
    if "probabilities" not in predicted:
        return []
    values, names = predicted["probabilities"][:].astype(float), predicted.attrs["concepts"]
    chosen = np.argsort(-values.std(axis=0), kind="stable")[:TRACKS]
    return [{"name": names[k], "values": values[:, k].round(2).tolist()} for k in chosen]


def thumbnails(clips: Rows) -> list[str]:
    """Of the key frames of uint8 clips (n, F, H, W, 3)."""
    key = key_frame(clips.shape[1])
    return [_picture(clips[n][key], THUMBNAIL) for n in range(len(clips))]


def mask_thumbnails(masks: Rows) -> list[str]:
    """Of the key frames of probabilities (n, F, m, m)."""
    key = masks[:][:, key_frame(masks.shape[1])]
    return [_picture((255.0 * each).round().astype(np.uint8), MASK) for each in key]


def _picture(pixels: np.ndarray, side: int) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).resize((side, side)).save(buffer, "webp", quality=60)
    return data_url("image/webp", buffer.getvalue())
