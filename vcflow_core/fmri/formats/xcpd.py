"""The volumes that XCP-D censors, and may cut out of its denoised series."""

import re
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.support.tables import read_table

DENOISED = re.compile(r"_desc-(denoised|interpolated)")
OF_THE_OUTPUT = re.compile(r"_(space|cohort|res|den|hemi|desc)-[^_]+|_bold\..*")
COLUMN = "framewise_displacement"  # 1 for a censored volume


def outliers_of(scan: Path) -> list[Path]:
    """Where the table of censored volumes would be, if the scan is named as XCP-D's."""
    name = f"{OF_THE_OUTPUT.sub('', scan.name)}_outliers.tsv"
    return [scan.with_name(name)] if DENOISED.search(scan.name) else []


def censored_volumes(scan: Path, volumes: int) -> np.ndarray:
    """For each volume that was acquired, whether it was censored. The file holds `volumes`."""
    for table in outliers_of(scan):
        if table.exists() or table.is_symlink():
            return _read_outliers(table, scan, volumes)
    return np.zeros(volumes, bool)


def _read_outliers(table: Path, scan: Path, volumes: int) -> np.ndarray:
    cells = [row.get(COLUMN, "n/a") for row in read_table(table, [COLUMN]).values()]
    if odd := set(cells) - {"0", "1", "0.0", "1.0"}:
        raise UserError(
            f"{table}: has {min(odd)!r} under {COLUMN}, where XCP-D writes 0 or 1. Restore it."
        )
    censored = np.array(cells, float) == 1
    if volumes not in (len(censored), (~censored).sum()):
        raise UserError(
            f"{scan}: has {volumes} volumes, but {table.name} lists {len(censored)}, of which "
            f"{(~censored).sum()} are kept. Put that scan's own table beside it."
        )
    return censored


def with_gaps(data: np.ndarray, censored: np.ndarray) -> np.ndarray:
    """The series at its full length, with NaN for the censored volumes."""
    if not censored.any():
        return data
    whole = np.empty((len(censored), data.shape[1]), np.float32)
    whole[~censored if len(data) < len(whole) else slice(None)] = data
    whole[censored] = np.nan
    return whole
