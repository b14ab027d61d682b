"""Computes a stimulus's VAE latents."""

from pathlib import Path

from vcflow_core import settings
from vcflow_core.stimuli.vae import Vae
from vcflow_core.support.hardware import batch_size
from vcflow_core.support.progress import in_batches
from vcflow_core.support.resume import kept
from vcflow_core.support.store import Store, writing


def run(clips: Path, out: Path, resume: Path, vae: settings.Vae) -> None:
    frames, model = Store(clips)["frames"], Vae(vae.model)
    with writing(out, Store(clips).attrs) as store:
        for rows in in_batches(len(frames), batch_size(2 * frames.shape[1]), "encoding"):
            store.append(**kept(resume, rows, lambda rows: model.targets(frames[rows], vae.size)))
