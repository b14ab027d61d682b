"""Frame scores with the truth's features cached, against a classifier call for each use."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmarks.measure import Bench, Row, timed
from vcflow_core.datasets.simulation.movie import render
from vcflow_core.evaluation.judges import Judges
from vcflow_core.evaluation.metrics import score_clips
from vcflow_core.stimuli.pixels import to_pixels

TRIALS, FRAMES = 100, 3


def peer(judges: Judges, decoded: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """As the published evaluations go about it, with the same models in the same precision."""
    random = np.random.default_rng(0)
    found: dict[str, list[float]] = defaultdict(list)
    for ours, true in zip(np.concatenate(decoded), np.concatenate(truth), strict=True):
        for ways in (2, 50):
            scores, wanted = (
                judges.frame(to_pixels(f[None]))[0].cpu().numpy() for f in (ours, true)
            )
            others = np.delete(scores, wanted.argmax())
            draws = (random.choice(others, ways - 1, replace=False) for _ in range(TRIALS))
            found[f"frame_{ways}way"] += [scores[wanted.argmax()] > drawn.max() for drawn in draws]
        found["ssim"].append(structural_similarity(ours, true, channel_axis=-1, data_range=255))
        found["psnr"].append(peak_signal_noise_ratio(true, ours, data_range=255))
    for clip in decoded:
        embeddings = torch.cat([judges.clip.embed_pixels(to_pixels(frame[None])) for frame in clip])
        found["clip_pcc"].append((embeddings[1:] * embeddings[:-1]).sum(dim=1).mean().item())
    return {name: float(np.mean(values)) for name, values in found.items()}


def run(bench: Bench) -> Iterator[Row]:
    clips, random = bench.count(20), np.random.default_rng(0)
    truth = render(10 * clips, False, random).frames[::10].reshape(clips, FRAMES, 128, 128, 3)
    decoded = (truth + random.normal(0, 20, truth.shape)).clip(0, 255).astype(np.uint8)
    judges = Judges(bench.settings.evaluation, FRAMES)
    cached = {"pixels": truth} | judges.features(truth)
    seconds, ours = timed(
        lambda: score_clips({"pixels": decoded} | judges.features(decoded), cached)
    )
    theirs, scores = timed(peer, judges, decoded, truth)
    for name, value in scores.items():
        np.testing.assert_allclose(ours["metrics"][name]["value"], value, atol=0.04, err_msg=name)
    yield Row(
        f"scoring {clips} clips, the truth's features cached",
        seconds,
        "a call for each frame and N",
        theirs,
    )
