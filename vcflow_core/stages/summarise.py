"""Gathers several subjects' or variants' results into one table, and one page."""

from pathlib import Path

from vcflow_core.evaluation.report import write_page
from vcflow_core.evaluation.summary import Result, table
from vcflow_core.evaluation.verdict import comparison
from vcflow_core.support.results import write_table


def run(
    results: list[Path],
    out: Path,
    page: Path,
    variants: list[str],
    baselines: list[Path] | None = None,
) -> None:
    simpler = [*baselines] if baselines else [None for _ in results]
    read = list(map(Result.read, variants, results, simpler))
    write_table(out, table(read))
    write_page(page, "summary", name=out.stem, results=read, compared=comparison(read))
