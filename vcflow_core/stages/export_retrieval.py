"""Writes retrieval.json, unless a test run has failed quality control."""

from pathlib import Path

from vcflow_core.errors import refuse
from vcflow_core.evaluation.blocks import without_clips
from vcflow_core.support.files import read_json, write_json


def run(scores: Path, quality: Path, out: Path, simulated: bool) -> None:
    # Leaving such a run out would choose test runs by how well they agree.
    refuse(
        f"{run['bold']}: this test run cannot be scored: {run['fault']}"
        for run in read_json(quality)["runs"]
        if run["split"] == "test" and run["fault"]
    )
    found = read_json(scores / "scores.json")
    found["metrics"] = without_clips(found["metrics"])
    found["baselines"] = {name: without_clips(each) for name, each in found["baselines"].items()}
    write_json(out, {"simulated": simulated, **found})
