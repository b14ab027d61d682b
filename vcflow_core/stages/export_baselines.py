"""Writes baselines.json: the scores of the baselines' frames."""

from pathlib import Path

from vcflow_core.evaluation.blocks import without_clips
from vcflow_core.settings import BASELINES
from vcflow_core.support.files import read_json, write_json


def run(scores: Path, out: Path, simulated: bool) -> None:
    baselines = {
        name: {
            key: without_clips(each)
            for key, each in read_json(scores / name / "scores.json").items()
        }
        for name in BASELINES
    }
    write_json(out, {"simulated": simulated, "baselines": baselines})
