"""Cuts the files that were shown of a stimulus into clips of a few frames."""

from pathlib import Path

from vcflow_core.settings import Frames
from vcflow_core.stimuli.video import clip_count, cut_clips
from vcflow_core.support.progress import track
from vcflow_core.support.store import writing


def run(out: Path, ids: list[str], paths: list[Path], frames: Frames) -> None:
    with writing(out) as store:
        store.attrs["files"] = list(zip(ids, map(clip_count, paths), strict=True))
        for path in track(paths, "cutting"):
            for clip in cut_clips(path, frames.count, frames.size):
                store.append(frames=clip[None])
