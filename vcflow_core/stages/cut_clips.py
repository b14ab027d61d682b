"""Cuts a stimulus into 2 s clips of a few frames."""

from pathlib import Path

from vcflow_core.settings import Frames
from vcflow_core.stimuli.video import clip_counts, cut_clips
from vcflow_core.support.progress import track
from vcflow_core.support.store import writing


def run(out: Path, stimulus: Path, frames: Frames) -> None:
    with writing(out) as store:
        counts = {file: count for file, count in clip_counts(stimulus).items() if count}
        store.attrs["files"] = [(file.stem, count) for file, count in counts.items()]
        for file in track(list(counts), "cutting"):
            for clip in cut_clips(file, frames.count, frames.size):
                store.append(frames=clip[None])
