"""Writes each decoded clip as an mp4, with its mask, and a table of captions and concepts."""

from pathlib import Path

from vcflow_core.generation.files import clip_row, write_clip, write_mask
from vcflow_core.support.files import atomic
from vcflow_core.support.progress import track
from vcflow_core.support.store import Rows, Store
from vcflow_core.support.tables import write_table


def run(
    decoded: Path, generated: list[Path], out: Path, masks: Path, table: Path, simulated: bool
) -> None:
    predictions, frames = Store(decoded), Rows(generated, "video")
    mask = predictions.get("mask")
    rows = []
    with atomic(out) as video_folder, atomic(masks) as mask_folder:
        for index, clip in enumerate(track(predictions.attrs["clips"], "writing")):
            video, number = clip["video"], clip["number"]
            write_clip(video_folder / video, number, frames.row(index))
            if mask is not None:
                write_mask(mask_folder / video, number, mask.row(index))
            described = clip_row(number, clip["caption"], clip["concepts"], simulated)
            rows.append({"video": video, **described})
        write_table(table, rows)
