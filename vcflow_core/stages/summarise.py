"""Gathers several subjects' or variants' results into one table."""

from pathlib import Path

from vcflow_core.evaluation.summary import Result, table
from vcflow_core.support.results import write_table


def run(
    results: list[Path], out: Path, variants: list[str], baselines: list[Path] | None = None
) -> None:
    simpler = [*baselines] if baselines else [None for _ in results]
    write_table(out, table(list(map(Result.read, variants, results, simpler))))
