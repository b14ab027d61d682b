"""Turns a share of the predictions into frames, kept losslessly for scoring."""

from pathlib import Path

import numpy as np

from vcflow_core.generation.generators import INPUTS, load_generator
from vcflow_core.settings import Diffusion
from vcflow_core.support.clips import frames_on_screen
from vcflow_core.support.progress import in_batches
from vcflow_core.support.resume import kept
from vcflow_core.support.store import Store, writing


def run(
    decoded: Path,
    out: Path,
    resume: Path,
    part: int,
    parts: int,
    vae_model: str,
    diffusion: Diffusion | None,
    seed: int,
    batch: int,
    compiled: bool,
) -> None:
    predictions, generator = Store(decoded), load_generator(vae_model, diffusion, seed, compiled)
    arrays = {name: predictions[name] for name in INPUTS if name in predictions}
    clips = predictions.attrs["clips"]
    own = np.array_split(np.arange(len(clips)), parts)[part]

    def generate(rows: slice) -> dict[str, np.ndarray]:
        predicted = {name: array[own[rows]] for name, array in arrays.items()}
        captions, numbers = ([clips[i][name] for i in own[rows]] for name in ("caption", "number"))
        return {"video": generator(predicted, captions, numbers)}

    with writing(out) as store:
        for rows in in_batches(len(own), batch, "generating"):
            video = kept(resume, rows, generate)["video"]
            scored = frames_on_screen(video.shape[1], arrays["latents"].shape[1])
            store.append(video=video, frames=video[:, scored])
