"""Decodes the baselines' latents with the VAE, and scores their frames as the model's are."""

from pathlib import Path

import numpy as np

from vcflow_core.evaluation.judges import FEATURES, Judges
from vcflow_core.evaluation.protocols import score_clips
from vcflow_core.generation.blurry import BlurryGenerator
from vcflow_core.settings import Evaluation
from vcflow_core.stimuli.pixels import to_frames, to_pixels
from vcflow_core.stimuli.vae import Vae
from vcflow_core.support.files import write_json
from vcflow_core.support.store import Rows, Store


def run(
    baselines: Path,
    clips: list[Path],
    truth: list[Path],
    out: Path,
    simulated: bool,
    vae_model: str,
    evaluation: Evaluation,
) -> None:
    store, generate = Store(baselines), BlurryGenerator(Vae(vae_model))
    rows = store.attrs["rows"]
    true_frames = Rows(clips, "frames", rows)
    true_features = {name: Rows(truth, name, rows)[:] for name in FEATURES}
    judges, scores = Judges(evaluation, true_frames.shape[1]), {}
    for method in ("ridge", "nearest"):
        frames = generate({"latents": store[f"{method}_latents"][:].astype(np.float32)}, [], [])
        scores[method] = score_clips(frames, true_frames, judges.features(frames), true_features)

    still = np.broadcast_to(
        to_frames(to_pixels(store["mean_frame"][:], frames.shape[2])), frames.shape
    )
    features = {
        n: f.repeat(len(rows), axis=0) for n, f in judges.features(still[:1].copy()).items()
    }
    scores["mean"] = score_clips(still, true_frames, features, true_features)
    write_json(out, {"simulated": simulated, "baselines": scores})
