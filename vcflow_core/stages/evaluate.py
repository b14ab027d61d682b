"""Scores a subject's decoded clips."""

from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.evaluation.judges import FEATURES, Judges
from vcflow_core.evaluation.protocols import score_clips
from vcflow_core.evaluation.tasks import score_tasks
from vcflow_core.generation.manifest import read_manifest
from vcflow_core.settings import Evaluation
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.hub import describe_model
from vcflow_core.support.provenance import describe_files, versions
from vcflow_core.support.store import Rows, Store


def run(
    quality: list[Path],
    model: Path,
    decoded: Path,
    generated: list[Path],
    retrieval: Path,
    clips: list[Path],
    labels: list[Path],
    truth: list[Path],
    out: Path,
    subject: str,
    simulated: bool,
    evaluation: Evaluation,
    models: dict[str, tuple[str, tuple[str, ...]]],
    settings: dict[str, Any],
    inputs: list[Path],
) -> None:
    manifest, predictions = read_manifest(model), Store(decoded)
    described = predictions.attrs["clips"]
    rows, frames = [each["row"] for each in described], Rows(generated, "frames")

    judges = Judges(evaluation, frames.shape[1])
    true_features = {name: Rows(truth, name, rows)[:] for name in FEATURES}
    scores = score_clips(
        frames, Rows(clips, "frames", rows), judges.features(frames), true_features
    )

    retrieved, names = read_json(retrieval), manifest.targets.labels.concepts.names
    scores["metrics"] |= retrieved["metrics"]
    scores["metrics"] |= score_tasks(_labelled(predictions, labels, rows, names, judges))
    scores["baselines"] = retrieved["baselines"]

    about = {
        "subject": subject,
        "trained_on": manifest.trained_on,
        "subject_specific": subject in manifest.trained_on,
        "calibration_minutes": predictions.attrs["calibration_minutes"],
        "preset": manifest.preset,
        "simulated": simulated,
        "stimuli": list(dict.fromkeys(each["video"] for each in described)),
        "clips": len(rows),
        "repeats": max(each["repeats"] for each in described),
        "out_of_sync": [
            run["bold"] for path in quality for run in read_json(path)["runs"] if run["out_of_sync"]
        ],
    }
    provenance = {
        "models": {role: describe_model(*model) for role, model in models.items()},
        "versions": versions(),
        "settings": settings,
        "inputs": describe_files(inputs),
    }
    write_json(out, about | scores | provenance)


def _labelled(
    predictions: Store, labels: list[Path], rows: list[int], names: list[str], judges: Judges
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The decoded and true labels of each task that is on."""
    pairs, described = {}, predictions.attrs["clips"]
    if any(captions := [each["caption"] for each in described]):
        every = [caption for path in labels for caption in Store(path).attrs["captions"]]
        texts = judges.clip.embed_texts([*captions, *(every[row] for row in rows)]).cpu().numpy()
        pairs["caption_similarity"] = texts[: len(rows)], texts[len(rows) :]
    if any(each["concepts"] for each in described):
        concepts = np.stack([np.isin(names, each["concepts"]) for each in described])
        pairs["concept_iou"] = concepts, Rows(labels, "concepts", rows)[:] > 0.5
    if "mask" in predictions:
        pairs["mask_iou"] = predictions["mask"][:] > 0.5, Rows(labels, "mask", rows)[:] > 0.5
    return pairs
