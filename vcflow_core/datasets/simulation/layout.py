"""The demo's run table, which is known before its files exist."""

import math
from pathlib import Path

from vcflow_core.datasets.run import Run, Split
from vcflow_core.settings import Demo

ONSET_SECONDS = 4.0
SEGMENT_CLIPS = 400  # at most; a longer movie is shown in several runs, as in a real study


def segments(demo: Demo, split: Split) -> dict[str, int]:
    """The name of each part of a split's movie, and its clips."""
    clips = getattr(demo, split).clips
    count = math.ceil(clips / SEGMENT_CLIPS)
    return {
        f"{split}{part + 1 if count > 1 else ''}": (clips + part) // count for part in range(count)
    }


def demo_runs(demo: Demo, folder: Path) -> list[Run]:
    repeats: dict[Split, int] = {"train": demo.train.repeats, "test": demo.test.repeats}
    watching = [
        Run(
            subject=f"sub{person}",
            split=split,
            stimulus=folder / f"simulated_{segment}.mp4",
            bold=folder / f"sub{person}_{segment}_{repeat}.dtseries.nii",
            onset=ONSET_SECONDS,
            simulated=True,
        )
        for split, count in repeats.items()
        for segment in segments(demo, split)
        for person in range(1, demo.subjects + 1)
        for repeat in range(1, count + 1)
    ]
    looking = [
        Run(
            subject=f"viewer{person}",
            split="pretrain",
            stimulus=folder / "simulated_images",
            bold=folder / f"viewer{person}_images.dtseries.nii",
            events=folder / f"viewer{person}_events.tsv",
            onset=ONSET_SECONDS,
            simulated=True,
        )
        for person in range(1, demo.pretrain.subjects + 1)
    ]
    return watching + looking


def demo_stimuli(demo: Demo, run: Run) -> dict[Path, int]:
    """The files that a run shows, and the clips of each."""
    if run.events:
        return {run.stimulus / f"{image:04d}.png": 1 for image in range(demo.pretrain.images)}
    return {run.stimulus: segments(demo, run.split)[run.stimulus.stem.removeprefix("simulated_")]}
