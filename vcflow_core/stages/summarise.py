"""Gathers several metrics.json into one table."""

from pathlib import Path

from vcflow_core.evaluation.summary import table
from vcflow_core.support.files import read_json
from vcflow_core.support.tables import write_table


def run(
    results: list[Path], out: Path, variants: list[str], baselines: list[Path] | None = None
) -> None:
    simpler = [read_json(path) for path in baselines] if baselines else [None] * len(results)
    write_table(out, table(list(zip(variants, map(read_json, results), simpler, strict=True))))
