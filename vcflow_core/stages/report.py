"""Writes a subject's report.html."""

from pathlib import Path

import numpy as np
import yaml

from vcflow_core.datasets.samples import target_captions, target_rows
from vcflow_core.evaluation.figures import training_curves
from vcflow_core.evaluation.report import (
    choose_examples,
    picture,
    pixel_correlation,
    render,
    side_by_side,
)
from vcflow_core.evaluation.summary import PROTOCOLS, baseline_scores, method_name
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Rows


def run(
    metrics: Path,
    baselines: Path,
    quality: Path,
    predictions: Path,
    generated: list[Path],
    clips: list[Path],
    labels: list[Path],
    out: Path,
    figures: Path | None = None,
    model: Path | None = None,
) -> None:
    """Only VCFlow itself has `figures` and a `model`."""
    result, predicted = read_json(metrics), Predictions(predictions)
    truth = Rows(clips, "frames", target_rows(clips, predicted.names))
    true_masks = Rows(labels, "mask", target_rows(labels, predicted.names))
    true_captions = target_captions(labels, predicted.names)
    frames, videos = Rows(generated, "frames"), Rows(generated, "video")
    scores = np.array([pixel_correlation(frames[n], truth[n]) for n in range(len(truth))])

    def example(n: int) -> dict[str, object]:
        clip = predicted.clips[n]
        return {
            "name": f"{clip.video} {clip.number:04d}",
            "r": scores[n],
            "video": side_by_side(truth[n], videos[n]),
            "caption": clip.caption,
            "concepts": clip.concepts,
            "true_caption": true_captions[n],
            "mask": picture(predicted["mask"][n]) if "mask" in predicted else None,
            "true_mask": picture(true_masks[n]),
        }

    pictures = {"quality": picture(quality.with_suffix(".png"))}
    if figures and model:
        halves = {n: read_json(model / n / "history.json") for n in ("encoder", "decoder")}
        pictures["training"] = picture(training_curves(halves, result["simulated"]))
        pictures |= {name: picture(figures / f"{name}.png") for name in ("cortex", "subjects")}
    page = render(
        result=result,
        method=method_name(result["method"]),
        baselines={name: baseline_scores(result, read_json(baselines), name) for name in PROTOCOLS},
        quality=read_json(quality),
        figures=figures and read_json(figures / "figures.json"),
        examples={
            group: list(map(example, some)) for group, some in choose_examples(scores).items()
        },
        pictures=pictures,
        settings=yaml.safe_dump(result["settings"], default_flow_style=None, allow_unicode=True),
    )
    out.write_text(page, encoding="utf-8")
