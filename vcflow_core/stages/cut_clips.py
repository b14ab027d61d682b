"""Cuts a stimulus into 2 s clips of a few frames."""

from pathlib import Path

from vcflow_core.progress import track
from vcflow_core.settings import Frames
from vcflow_core.stimuli.media import media_files
from vcflow_core.stimuli.video import clip_count, cut_clips
from vcflow_core.store import writing


def run(out: Path, stimulus: Path, frames: Frames) -> None:
    with writing(out) as store:
        files = media_files(stimulus)
        store.attrs["files"] = [(file.stem, clip_count(file)) for file in files]
        for file in track(files, "cutting"):
            for clip in cut_clips(file, frames.count, frames.size):
                store.append(frames=clip[None])
