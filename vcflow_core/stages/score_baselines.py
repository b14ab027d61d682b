"""Generates and scores each baseline's blurry video, in one job, since a start takes seconds."""

import tempfile
from pathlib import Path

from vcflow_core.settings import Evaluation
from vcflow_core.stages import generate, score_frames
from vcflow_core.support.files import atomic


def run(
    predictions: dict[str, Path],
    clips: list[Path],
    truth: list[Path],
    out: Path,
    vae_model: str,
    evaluation: Evaluation,
) -> None:
    with atomic(out) as folder:
        for name, store in predictions.items():
            with tempfile.TemporaryDirectory(dir=folder) as spare:
                generate.run(store, frames := Path(spare, "frames"), vae_model)
                score_frames.run(store, [frames], clips, truth, folder / name, evaluation)
