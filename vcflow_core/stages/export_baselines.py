"""Writes baselines.json: the scores of the baselines' frames."""

from pathlib import Path

from vcflow_core.evaluation.blocks import without_clips
from vcflow_core.support.files import read_json, write_json


def run(scores: dict[str, Path], out: Path, simulated: bool) -> None:
    baselines = {
        name: {key: without_clips(each) for key, each in read_json(path / "scores.json").items()}
        for name, path in scores.items()
    }
    write_json(out, {"simulated": simulated, "baselines": baselines})
