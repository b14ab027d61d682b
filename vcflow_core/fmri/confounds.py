"""fMRIPrep's confound tables."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.support.tables import number, read_table

SPARE_VOLUMES = 5  # that must remain when the regressors have had theirs
NON_STEADY_STATE = re.compile(r"non_?steady_?state_?outlier")  # a column for each such volume


def read_confounds(path: Path, columns: Sequence[str], volumes: int) -> np.ndarray:
    """Standardised regressors (volumes, columns). An `n/a`, as in a first row, is the mean."""
    if not columns:
        return np.empty((volumes, 0))
    rows = read_table(path, columns)
    _check_length(path, len(rows), volumes)
    if len(columns) + SPARE_VOLUMES > volumes:
        raise UserError(
            f"{path}: {len(columns)} confounds are too many for {volumes} volumes. Use fewer."
        )
    values = np.ma.masked_invalid(_numbers(path, rows, columns))
    return np.asarray(((values - values.mean(axis=0)) / values.std(axis=0)).filled(0))


def flagged_volumes(path: Path, columns: Sequence[str], volumes: int) -> np.ndarray:
    """The volumes flagged as non-steady-state, bool (volumes,). `columns` identify the header.

    `motion_outlierNN` is not read: at fMRIPrep's thresholds, it marks many usable volumes.
    """
    rows = read_table(path, columns)
    names = {name for row in rows.values() for name in row}
    if not (flags := sorted(filter(NON_STEADY_STATE.match, names))):
        return np.zeros(volumes, bool)
    _check_length(path, len(rows), volumes)
    return np.asarray((_numbers(path, rows, flags) > 0).any(axis=1))


def _check_length(path: Path, rows: int, volumes: int) -> None:
    if rows != volumes:
        raise UserError(
            f"{path}: has {rows} rows for a scan of {volumes} volumes. Give that scan's "
            "table, and drop the rows of any volumes that you dropped."
        )


def _numbers(path: Path, rows: dict[int, dict[str, str]], columns: Sequence[str]) -> np.ndarray:
    try:
        return np.array(
            [[number(row.get(name.lower(), "nan")) for name in columns] for row in rows.values()]
        )
    except UserError as error:
        raise UserError(f"{path}: {error}.") from None
