"""Result tables, in which a spreadsheet takes no text for a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path

import pandas as pd

from vcflow_core.support.excluded import Excluded
from vcflow_core.support.progress import log


def write_table(path: Path, table: pd.DataFrame) -> None:
    inert = table.rename(columns=_inert).map(_inert)
    inert.to_csv(path, sep="\t", index=False, lineterminator="\n")


def _inert(value: object) -> object:
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def excluded_table(
    rows: Sequence[tuple[Mapping[str, str], Excluded]], columns: Sequence[str], path: Path
) -> pd.DataFrame:
    """From each item's values for these columns, which name its run. Logs a line about `path`."""
    names = [*columns, *(field.name for field in fields(Excluded))]
    table = pd.DataFrame([{**run, **asdict(item)} for run, item in rows], columns=names)
    if rows:
        counts = table.bold.nunique(), table.clips.sum()
        log.warning("left out: parts of %d runs, with %d showings of a clip. See %s", *counts, path)
    return table
