"""Writes each decoded clip as an mp4, with its mask, and the tables of what was decoded."""

from pathlib import Path

from vcflow_core.generation.files import write_clips, write_numbers
from vcflow_core.generation.matches import sources
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import atomic
from vcflow_core.support.progress import track
from vcflow_core.support.store import Rows


def run(
    predictions: Path,
    generated: list[Path],
    out: Path,
    masks: Path,
    simulated: bool,
    matches: Path | None = None,
    **other_outputs: Path,
) -> None:
    """`matches` are given where the clips were retrieved."""
    notes = sources(matches) if matches else []
    predicted, videos = Predictions(predictions), Rows(generated, "video")
    frames = (videos[row] for row in track(range(len(videos)), "writing"))
    with atomic(out) as video_folder, atomic(masks) as mask_folder:
        for _ in write_clips(predicted, frames, video_folder, mask_folder, notes):
            pass
    write_numbers(out.parent, predicted, simulated, {"source": notes} if notes else {})
