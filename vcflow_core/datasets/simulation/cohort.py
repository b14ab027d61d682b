"""Writing the demo as real files: movies, scans and a run table."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from vcflow_core.datasets.run import Run
from vcflow_core.datasets.simulation.cortex import Template
from vcflow_core.datasets.simulation.layout import ONSET_SECONDS, demo_runs, segments
from vcflow_core.datasets.simulation.movie import FPS, Movie, render, render_stills
from vcflow_core.datasets.simulation.person import TR, Person
from vcflow_core.datasets.table import write_runs
from vcflow_core.fmri.export import write_dtseries
from vcflow_core.settings import Demo
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.clips import CLIP_SECONDS

IMAGE_SECONDS = 6


def simulate(demo: Demo, folder: Path) -> None:
    runs, random = demo_runs(demo, folder), np.random.default_rng(demo.seed)
    template, clips = Template(random), segments(demo, "train") | segments(demo, "test")
    people = {name: Person(demo, random) for name in dict.fromkeys(run.subject for run in runs)}

    def scan(viewings: list[Run], movie: Movie) -> None:
        activity = template.respond(movie)
        times = ONSET_SECONDS + (np.arange(len(activity)) + 0.5) / FPS
        for subject, repeats in groupby(viewings, lambda run: run.subject):
            signal = people[subject].signal(activity, times)
            for run in repeats:
                write_dtseries(run.bold, people[subject].scan(signal), TR)

    for segment, count in clips.items():
        viewings = [run for run in runs if run.stimulus.stem == f"simulated_{segment}"]
        movie = render(count * CLIP_SECONDS, viewings[0].split == "test", random)
        write_mp4(viewings[0].stimulus, movie.frames, FPS)
        scan(viewings, movie)
    stills = render_stills(demo.pretrain.images, random)
    for run in (run for run in runs if run.events):
        scan([run], _show(stills, run, random))

    with (folder / "runs.tsv").open("w", encoding="utf-8") as table:
        write_runs(table, demo_runs(demo, Path()))


def _show(stills: Movie, run: Run, random: np.random.Generator) -> Movie:
    """Writes the images and a run's events, and returns what that person saw."""
    assert run.events
    run.stimulus.mkdir(exist_ok=True)
    order, events = random.permutation(len(stills.frames)), []
    for place, image in enumerate(order):
        name = f"{image:04d}.png"
        Image.fromarray(stills.frames[image]).save(run.stimulus / name, compress_level=1)
        events.append(
            {"onset": place * IMAGE_SECONDS, "duration": IMAGE_SECONDS, "stim_file": name}
        )
    pd.DataFrame(events).to_csv(run.events, sep="\t", index=False)
    return stills.take(order.repeat(IMAGE_SECONDS * FPS))
