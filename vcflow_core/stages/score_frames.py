"""Scores a method's frames, and its captions, concepts and masks if it has any."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import target_captions, target_rows
from vcflow_core.evaluation.judges import FEATURES, Judges
from vcflow_core.evaluation.metrics import score_clips
from vcflow_core.methods.predictions import Predictions
from vcflow_core.settings import Evaluation
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.store import Rows, Table


def run(
    predictions: Path,
    generated: list[Path],
    clips: list[Path],
    truth: list[Path],
    out: Path,
    evaluation: Evaluation,
    labels: list[Path] | None = None,
) -> None:
    predicted, frames = Predictions(predictions), Rows(generated, "frames")
    judges = Judges(evaluation, frames.shape[1])

    def true_rows(stores: list[Path], name: str) -> Rows:
        return Rows(stores, name, target_rows(stores, predicted.names))

    ours: dict[str, Table] = {"pixels": frames, **judges.features(frames)}
    true: dict[str, Table] = {name: true_rows(truth, name)[:] for name in FEATURES}
    true["pixels"] = true_rows(clips, "frames")
    if labels and any(captions := [clip.caption for clip in predicted.clips]):
        texts = judges.clip.embed_texts([*captions, *target_captions(labels, predicted.names)])
        ours["caption"], true["caption"] = np.split(texts.cpu().numpy(), 2)
    if labels and "probabilities" in predicted:
        names = predicted.attrs["concepts"]
        ours["concepts"] = np.stack([np.isin(names, clip.concepts) for clip in predicted.clips])
        true["concepts"] = true_rows(labels, "concepts")
    if labels and "mask" in predicted:
        ours["mask"], true["mask"] = predicted["mask"], true_rows(labels, "mask")
    with atomic(out) as folder:
        write_json(folder / "scores.json", score_clips(ours, true))
