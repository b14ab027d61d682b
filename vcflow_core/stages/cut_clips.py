"""Cuts the files that were shown of a stimulus, or those of a library, into clips."""

from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.settings import Frames
from vcflow_core.stimuli.video import cut_clips, library_clips
from vcflow_core.support.progress import track
from vcflow_core.support.store import writing


def run(
    out: Path, ids: list[str], paths: list[Path], frames: Frames, library: bool = False
) -> None:
    cut, counts = library_clips if library else cut_clips, dict.fromkeys(ids, 0)
    with writing(out) as store:
        for file, path in zip(ids, track(paths, "cutting"), strict=True):
            for clip in cut(path, frames.count, frames.size):
                store.append(frames=clip[None])
                counts[file] += 1
        if not any(counts.values()):
            raise UserError(f"{paths[0].parent}: holds no usable clip. Name another library.")
        store.attrs["files"] = list(counts.items())
