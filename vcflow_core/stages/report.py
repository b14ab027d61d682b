"""Writes a subject's report.html."""

from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from vcflow_core.datasets.samples import SELECTION, target_captions, target_rows
from vcflow_core.evaluation.curves import PARTS, training_curves
from vcflow_core.evaluation.explorer import explorer, mask_thumbnails, thumbnails
from vcflow_core.evaluation.film import encode_film
from vcflow_core.evaluation.report import data_url, write_page
from vcflow_core.evaluation.summary import Result, method_name
from vcflow_core.evaluation.verdict import comparison
from vcflow_core.generation.matches import MATCHES
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import read_json
from vcflow_core.support.progress import track
from vcflow_core.support.store import Rows


def run(
    metrics: Path,
    baselines: Path,
    quality: Path,
    predictions: Path,
    generated: list[Path],
    clips: list[Path],
    labels: list[Path],
    matches: Path,
    library: list[Path],
    selection: Path,
    out: Path,
    variant: str = "",
    figures: Path | None = None,
    model: Path | None = None,
) -> None:
    """Only VCFlow itself has `figures` and a `model`. `library` has the matches' clips."""
    result, predicted = Result.read("", metrics, baselines), Predictions(predictions)
    truth = Rows(clips, "frames", target_rows(clips, predicted.names))
    videos = Rows(generated, "video")
    pairs = ((truth[n], videos[n]) for n in track(range(len(videos)), "filming"))

    found = pd.DataFrame(read_json(matches / MATCHES)).set_index("row")
    numbers, entries = pd.MultiIndex.from_frame(found[["file", "source_clip"]]).factorize()
    scores = result.clips[list(result.metrics["metrics"])]

    pictures = {"quality": quality.with_suffix(".png")}
    training = None
    if figures and model:
        pictures |= {name: figures / f"{name}.png" for name in ("cortex", "subjects")}
        chosen = read_json(selection / SELECTION)
        training = training_curves(model, result.metrics, {p: len(chosen[p]) for p in PARTS})
    write_page(
        out,
        "fold",
        result=result.metrics,
        variant=variant,
        method=method_name(result.metrics["method"]),
        compared=comparison([result]),
        film=encode_film(pairs, len(videos)),
        explorer=explorer(
            predicted, scores, found.assign(picture=numbers), _labels(predicted, labels)
        ),
        thumbnails=thumbnails(Rows(library, "frames", target_rows(library, list(entries)))),
        training=training,
        quality=read_json(quality),
        figures=figures and read_json(figures / "figures.json"),
        pictures={name: data_url("image/png", p.read_bytes()) for name, p in pictures.items()},
        settings=yaml.safe_dump(
            result.metrics["settings"], default_flow_style=None, allow_unicode=True
        ),
    )


def _labels(predicted: Predictions, labels: list[Path]) -> dict[str, list[Any]]:
    """The true captions, and the true masks if the method has any to compare."""
    found = {"true_caption": target_captions(labels, predicted.names)}
    if "mask" in predicted:
        true_masks = Rows(labels, "mask", target_rows(labels, predicted.names))
        found["true_mask"] = mask_thumbnails(true_masks)
    return found
