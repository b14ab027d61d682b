"""Gathers a subject's scores, and what they were made from, into metrics.json and scores.tsv."""

from pathlib import Path
from typing import Any

import pandas as pd

from vcflow_core.evaluation.blocks import without_clips
from vcflow_core.evaluation.summary import score_column
from vcflow_core.generation.files import clip_names
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.hub import describe_model
from vcflow_core.support.provenance import describe_files, versions
from vcflow_core.support.results import write_table


def run(
    predictions: Path,
    frames: Path,
    embeddings: Path,
    excluded: Path,
    out: Path,
    table: Path,
    about: dict[str, Any],
    models: dict[str, tuple[str, tuple[str, ...]]],
    settings: dict[str, Any],
    inputs: list[Path],
) -> None:
    predicted = Predictions(predictions)
    scores, retrieved = (read_json(path / "scores.json") for path in (frames, embeddings))
    scores["metrics"] |= retrieved["metrics"]
    each_clip = {
        score_column(protocol, name): score["each"]
        for protocol, metrics in scores.items()
        for name, score in metrics.items()
    }
    clips = clip_names(predicted)
    write_table(table, clips.assign(**each_clip, simulated=about["simulated"]))

    left_out = pd.read_csv(excluded, sep="\t", dtype=str, keep_default_na=False)
    write_json(
        out,
        {
            **about,
            "calibration_minutes": predicted.attrs["calibration_minutes"],
            "stimuli": list(dict.fromkeys(clip.video for clip in predicted.clips)),
            "clips": len(predicted.clips),
            "repeats": max(clip.repeats for clip in predicted.clips),
            "out_of_sync": left_out.bold[left_out.kind == "run"].tolist(),
            "excluded": left_out.drop(columns="simulated").to_dict("records"),
            **{protocol: without_clips(metrics) for protocol, metrics in scores.items()},
            "baselines": {name: without_clips(s) for name, s in retrieved["baselines"].items()},
            "models": {role: describe_model(*model) for role, model in models.items()},
            "versions": versions(),
            "settings": settings,
            "inputs": describe_files(inputs),
        },
    )
