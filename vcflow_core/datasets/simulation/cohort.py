"""Writing the demo as real files: movies, scans and a run table."""

from itertools import groupby
from pathlib import Path

import numpy as np

from vcflow_core.datasets.simulation.cortex import Template
from vcflow_core.datasets.simulation.layout import ONSET_SECONDS, demo_runs
from vcflow_core.datasets.simulation.movie import FPS, render
from vcflow_core.datasets.simulation.person import TR, Person
from vcflow_core.datasets.table import write_runs
from vcflow_core.fmri.cifti import write_cifti
from vcflow_core.settings import Demo
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.stimuli.video import CLIP_SECONDS


def simulate(demo: Demo, folder: Path) -> None:
    world, *people = np.random.default_rng(demo.seed).spawn(1 + demo.subjects)
    template, runs = Template(world), demo_runs(demo, Path())

    responses = {}
    for split, stimulus in {run.split: run.stimulus for run in runs}.items():
        movie = render(getattr(demo, split).clips * CLIP_SECONDS, split == "test", world)
        write_mp4(folder / stimulus, movie.frames, FPS)
        times = ONSET_SECONDS + (np.arange(len(movie.frames)) + 0.5) / FPS
        responses[split] = template.respond(movie), times

    for random, (_, own) in zip(people, groupby(runs, lambda run: run.subject), strict=True):
        person = Person(demo, random)
        for split, repeats in groupby(own, lambda run: run.split):
            signal = person.signal(*responses[split])
            for run in repeats:
                write_cifti(folder / run.bold, person.scan(signal), TR)

    with (folder / "runs.tsv").open("w", encoding="utf-8") as table:
        write_runs(table, runs)
