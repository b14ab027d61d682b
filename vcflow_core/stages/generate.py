"""Turns a share of the predictions into frames, kept losslessly for scoring."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import target_rows
from vcflow_core.generation.generators import generate, load_generator
from vcflow_core.generation.matches import shown_clips
from vcflow_core.methods.predictions import TILES, Predictions
from vcflow_core.settings import Diffusion
from vcflow_core.support.clips import frames_on_screen
from vcflow_core.support.store import Rows, writing


def run(
    predictions: Path,
    out: Path,
    vae_model: str,
    diffusion: Diffusion | None = None,
    seed: int = 0,
    part: int = 0,
    parts: int = 1,
    batch: int = 4,
    compiled: bool = False,
    resume: Path | None = None,
    matches: Path | None = None,
    library: list[Path] | None = None,
) -> None:
    predicted = Predictions(predictions)
    generator = load_generator(vae_model, diffusion, seed, compiled, bool(matches))
    rows = np.array_split(np.arange(len(predicted.clips)), parts)[part]
    frames = predicted["latents"].shape[1]
    retrieved = None
    if matches and library:
        retrieved = Rows(
            library, "frames", np.reshape(target_rows(library, shown_clips(matches)), (-1, TILES))
        )
    videos = generate(generator, predicted, rows, batch, resume, retrieved)
    with writing(out) as store:
        for video in videos:
            store.append(
                video=video[None], frames=video[None, frames_on_screen(len(video), frames)]
            )
