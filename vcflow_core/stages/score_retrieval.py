"""Scores the predicted embeddings, which needs no frames."""

from pathlib import Path

import numpy as np

from vcflow_core.evaluation.blocks import Score
from vcflow_core.evaluation.retrieval import cosines, retrieval
from vcflow_core.support.files import write_json
from vcflow_core.support.store import Rows, Store


def run(decoded: Path, baselines: Path, clip: list[Path], out: Path, simulated: bool) -> None:
    predictions, simpler = Store(decoded), Store(baselines)
    truth = Rows(clip, "last", [each["row"] for each in predictions.attrs["clips"]])
    standard = predictions["mean"][:], predictions["spread"][:]

    def scores(embeddings: Rows) -> dict[str, Score]:
        return retrieval(cosines(embeddings, truth, *standard))

    single = scores(predictions["embedding_single"])
    metrics = scores(predictions["embedding"])
    metrics |= {f"{name}_single": score for name, score in single.items() if "top1" in name}
    others = {name: scores(simpler[f"{name}_embedding"]) for name in ("ridge", "nearest")}
    others["mean"] = retrieval(np.zeros((len(truth), len(truth))))
    write_json(
        out, {"simulated": simulated, "clips": len(truth), "metrics": metrics, "baselines": others}
    )
