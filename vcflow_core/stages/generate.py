"""Turns the predictions into frames, kept losslessly for scoring."""

from pathlib import Path

from vcflow_core.generation.blurry import blurry_videos
from vcflow_core.progress import in_batches
from vcflow_core.stimuli.vae import Vae
from vcflow_core.store import Store, writing


def run(decoded: Path, out: Path, vae_model: str) -> None:
    latents, vae = Store(decoded)["latents"], Vae(vae_model)
    with writing(out) as store:
        for rows in in_batches(len(latents), 8, "generating"):
            store.append(frames=blurry_videos(vae, latents[rows]))
