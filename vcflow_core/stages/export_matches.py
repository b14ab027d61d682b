"""Writes matches.tsv: each clip's closest library clips, with their probabilities."""

from pathlib import Path

from vcflow_core.generation.files import clip_names
from vcflow_core.generation.matches import match_table
from vcflow_core.methods.predictions import Predictions
from vcflow_core.support.results import write_table


def run(predictions: Path, matches: Path, out: Path, simulated: bool) -> None:
    table = match_table(matches, clip_names(Predictions(predictions)))
    write_table(out, table.assign(simulated=simulated))
