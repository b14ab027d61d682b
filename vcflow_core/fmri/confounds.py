"""fMRIPrep's confound tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.support.tables import number, read_table

SPARE_VOLUMES = 5  # that must remain when the regressors have had theirs


def read_confounds(path: Path, columns: Sequence[str], volumes: int) -> np.ndarray:
    """Standardised regressors (volumes, columns). An `n/a`, as in a first row, is the mean."""
    if not columns:
        return np.empty((volumes, 0))
    rows = read_table(path, columns)
    if len(rows) != volumes:
        raise UserError(
            f"{path}: has {len(rows)} rows for a scan of {volumes} volumes. Give that scan's "
            "table, and drop the rows of any volumes that you dropped."
        )
    if len(columns) + SPARE_VOLUMES > volumes:
        raise UserError(
            f"{path}: {len(columns)} confounds are too many for {volumes} volumes. Use fewer."
        )
    try:
        cells = [
            [number(row.get(name.lower(), "nan")) for name in columns] for row in rows.values()
        ]
    except UserError as error:
        raise UserError(f"{path}: {error}.") from None
    values = np.ma.masked_invalid(cells)
    return np.asarray(((values - values.mean(axis=0)) / values.std(axis=0)).filled(0))
