"""Scores a subject's decoded clips."""

from pathlib import Path

from vcflow_core.evaluation.judges import FEATURES, Judges
from vcflow_core.evaluation.protocols import score_clips
from vcflow_core.evaluation.retrieval import retrieval
from vcflow_core.generation.manifest import read_manifest
from vcflow_core.provenance import versions
from vcflow_core.settings import Evaluation
from vcflow_core.store import Rows, Store, write_json


def run(
    model: Path,
    decoded: Path,
    generated: Path,
    clips: list[Path],
    clip: list[Path],
    truth: list[Path],
    out: Path,
    subject: str,
    simulated: bool,
    evaluation: Evaluation,
    models: dict[str, str],
) -> None:
    manifest, predictions = read_manifest(model), Store(decoded)
    rows = [each["row"] for each in predictions.attrs["clips"]]
    frames = Store(generated)["frames"]

    features = Judges(evaluation, frames.shape[1]).features(frames)
    true_features = {name: Rows(truth, name, rows)[:] for name in FEATURES}
    scores = score_clips(frames, Rows(clips, "frames", rows), features, true_features)

    tokens = (Rows(clip, "last", rows)[:] - predictions["mean"][:]) / predictions["spread"][:]
    scores["metrics"] |= retrieval(predictions["embedding"][:], tokens)
    single = retrieval(predictions["embedding_single"][:], tokens)
    scores["metrics"]["retrieval_top1_single"] = single["retrieval_top1"]

    about = {
        "subject": subject,
        "trained_on": manifest.trained_on,
        "preset": manifest.preset,
        "simulated": simulated,
        "clips": len(rows),
        "repeats": max(each["repeats"] for each in predictions.attrs["clips"]),
    }
    write_json(out, {**about, **scores, "models": models, "versions": versions()})
