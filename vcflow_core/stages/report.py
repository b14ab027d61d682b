"""Writes a subject's report.html."""

from pathlib import Path

import numpy as np
import yaml

from vcflow_core.evaluation.figures import training_curves
from vcflow_core.evaluation.report import (
    choose_examples,
    picture,
    pixel_correlation,
    render,
    side_by_side,
)
from vcflow_core.evaluation.summary import PROTOCOLS, baseline_scores
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Rows, Store


def run(
    metrics: Path,
    baselines: Path,
    quality: Path,
    quality_figure: Path,
    figures: Path,
    model: Path,
    decoded: Path,
    generated: list[Path],
    clips: list[Path],
    labels: list[Path],
    out: Path,
) -> None:
    result, predictions = read_json(metrics), Store(decoded)
    described = predictions.attrs["clips"]
    rows = [each["row"] for each in described]
    truth, true_masks = Rows(clips, "frames", rows), Rows(labels, "mask", rows)
    frames, videos = Rows(generated, "frames"), Rows(generated, "video")
    true_captions = [caption for path in labels for caption in Store(path).attrs["captions"]]
    scores = np.array([pixel_correlation(frames.row(n), truth.row(n)) for n in range(len(rows))])

    def example(n: int) -> dict[str, object]:
        return {
            "name": f"{described[n]['video']} {described[n]['number']:04d}",
            "r": scores[n],
            "video": side_by_side(truth.row(n), videos.row(n)),
            "caption": described[n]["caption"],
            "concepts": described[n]["concepts"],
            "true_caption": true_captions[rows[n]],
            "mask": picture(predictions["mask"].row(n)) if "mask" in predictions else None,
            "true_mask": picture(true_masks.row(n)),
        }

    histories = {
        stage: read_json(model / stage / "history.json") for stage in ("encoder", "decoder")
    }
    page = render(
        result=result,
        baselines={name: baseline_scores(result, read_json(baselines), name) for name in PROTOCOLS},
        chance={name: _chance(top, len(rows)) for name, top in zip(PROTOCOLS, (1, 3), strict=True)},
        quality=read_json(quality),
        figures=read_json(figures / "figures.json"),
        examples={
            group: list(map(example, some)) for group, some in choose_examples(scores).items()
        },
        pictures={
            "training": picture(training_curves(histories, result["simulated"])),
            "quality": picture(quality_figure),
            "cortex": picture(figures / "cortex.png"),
            "subjects": picture(figures / "subjects.png"),
        },
        settings=yaml.safe_dump(result["settings"], default_flow_style=None, allow_unicode=True),
    )
    out.write_text(page, encoding="utf-8")


def _chance(top: int, clips: int) -> dict[str, float]:
    n_way = {
        f"{level}_{n}way": top / (top + n - 1) for level in ("frame", "video") for n in (2, 50)
    }
    return n_way | {
        "retrieval_top1": 1 / clips,
        "retrieval_top1_single": 1 / clips,
        "retrieval_2way": 0.5,
    }
