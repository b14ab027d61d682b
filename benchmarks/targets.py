"""A video to its cached targets, against the frozen models on ready tensors, once loaded."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor

from benchmarks.inputs import write_movie
from benchmarks.measure import Bench, Row, check_alike, in_turns
from vcflow_core.stages import cache_clip, cache_vae, cut_clips, label_clips
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.labels import Labeller
from vcflow_core.stimuli.pixels import normalise, to_pixels
from vcflow_core.stimuli.salient import PATCH_GRID, SalientFinder
from vcflow_core.stimuli.vae import Vae
from vcflow_core.support.hardware import batch_size, fast_precision
from vcflow_core.support.store import Store


def run(bench: Bench) -> Iterator[Row]:
    targets, clips, movie = bench.settings.targets, bench.count(48), bench.folder / "movie.mp4"
    write_movie(movie, 2 * clips, 256)
    clip, vae = Clip(targets.clip.model), Vae(targets.vae.model)
    labeller = Labeller(clip, targets.labels)
    assert isinstance(labeller.finder, SalientFinder), "this times the labeller of `small`"
    dino = labeller.finder.model

    def scratch() -> Path:
        return Path(tempfile.mkdtemp(dir=bench.folder))

    @patch.object(cache_clip, "Clip", lambda _: clip)
    @patch.object(cache_vae, "Vae", lambda _: vae)
    @patch.multiple(label_clips, Clip=lambda _: clip, Labeller=lambda *_: labeller)
    def ours() -> Path:
        out = scratch()
        cut_clips.run(out / "frames", ["movie"], [movie], targets.frames)
        cache_clip.run(out / "frames", out / "clip", scratch(), targets.clip)
        cache_vae.run(out / "frames", out / "vae", scratch(), targets.vae)
        label_clips.run(
            out / "frames", out / "clip", out / "labels", scratch(), targets.labels, clip.name, {}
        )
        return out

    cut_clips.run(bench.folder / "frames", ["movie"], [movie], targets.frames)
    frames, expected = Store(bench.folder / "frames")["frames"][:], clip.visual.preprocess_cfg
    for_clip = normalise(to_pixels(frames, expected["size"][0]), expected["mean"], expected["std"])
    for_vae = 2 * to_pixels(frames, targets.vae.size) - 1
    for_dino = to_pixels(frames, PATCH_GRID * dino.config.patch_size)

    @fast_precision()
    def bare() -> tuple[Tensor, Tensor]:
        embeddings = [clip.visual(part) for part in for_clip.split(batch_size())]
        latents = [vae.model.encode(part).latent_dist.mean for part in for_vae.split(batch_size(2))]
        for part in for_dino.split(batch_size()):
            dino(part)
        for part in for_clip[:clips].split(batch_size()):  # each clip's key object
            clip.visual(part)
        return torch.cat(embeddings).float().cpu(), torch.cat(latents).float().cpu()

    (seconds, theirs), (out, (embeddings, latents)) = in_turns(2, ours, bare)
    check_alike(Store(out / "clip")["frames"][:], embeddings, 0.999)
    check_alike(Store(out / "vae")["latents"][:], latents, 0.999)
    yield Row(f"{clips} clips of video to targets", seconds, "the bare models", theirs)
