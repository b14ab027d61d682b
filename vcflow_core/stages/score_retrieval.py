"""Scores the predicted embeddings of a method and of the baselines, which needs no frames."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import target_rows
from vcflow_core.evaluation.blocks import Score
from vcflow_core.evaluation.metrics import score_clips
from vcflow_core.evaluation.retrieval import cosines
from vcflow_core.methods.matching import candidate_signals, has_own_score, own_scores
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.store import Rows


def run(predictions: Path, baselines: dict[str, Path], clip: list[Path], out: Path) -> None:
    scores = {
        "clips": len(Predictions(predictions).clips),
        "metrics": _score(Predictions(predictions), clip),
        "baselines": {name: _score(Predictions(path), clip) for name, path in baselines.items()},
    }
    with atomic(out) as folder:
        write_json(folder / "scores.json", scores)


def _score(predicted: Predictions, clip: list[Path]) -> dict[str, Score]:
    if len(predicted.clips) == 1:  # which is always found
        return {}
    rows = target_rows(clip, predicted.names)
    truth = Rows(clip, "last", rows)
    standard = predicted["mean"][:], predicted["spread"][:]
    similarities = {
        "retrieval": cosines(predicted["embedding"], truth, *standard),
        "single": cosines(predicted["embedding_single"], truth, *standard),
    }
    similarities["identification"] = similarities["retrieval"]
    if has_own_score(predicted):
        candidates = candidate_signals(predicted, Rows(clip, "features", rows))
        similarities["identification"] = own_scores(predicted, slice(None), candidates).numpy()
    return score_clips(similarities, dict.fromkeys(similarities, np.arange(len(truth))))["metrics"]
