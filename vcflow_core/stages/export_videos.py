"""Writes each decoded clip as an mp4, with its mask, and a table of captions and concepts."""

from pathlib import Path

from vcflow_core.generation.files import clip_table, write_clips
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import atomic
from vcflow_core.support.progress import track
from vcflow_core.support.results import write_table
from vcflow_core.support.store import Rows


def run(
    predictions: Path, generated: list[Path], out: Path, masks: Path, table: Path, simulated: bool
) -> None:
    predicted, videos = Predictions(predictions), Rows(generated, "video")
    frames = (videos[row] for row in track(range(len(videos)), "writing"))
    with atomic(out) as video_folder, atomic(masks) as mask_folder:
        for _ in write_clips(predicted, frames, video_folder, mask_folder):
            pass
    write_table(table, clip_table(predicted, simulated))
