"""MOSAIC's HDF5 files of one person's single-trial betas, on the 91,282 grayordinates."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.errors import UserError, reading
from vcflow_core.fmri.atlas import grayordinates, visual_vertices
from vcflow_core.fmri.formats.extras import needing

WIDTH = 91282


class Hdf5:
    """The maps come as h5py lists the group `betas`, which is the order of MOSAIC's own loader."""

    tr: float | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._betas() as betas:
            self.volumes = len(betas)

    def read(self) -> np.ndarray:
        columns = np.searchsorted(grayordinates(), visual_vertices())
        data = np.empty((self.volumes, len(columns)), np.float32)
        with self._betas() as betas:
            for row, trial in zip(data, betas.values(), strict=True):
                self._check_width(trial)
                row[:] = trial[: columns[-1] + 1].ravel()[columns]
        return data

    def attributes(self, *names: str) -> list[list[str]]:
        """Of each map, in order."""
        with self._betas() as betas:
            return [[_text(trial.attrs[name]) for name in names] for trial in betas.values()]

    @contextmanager
    def _betas(self) -> Iterator[Any]:
        with needing("mosaic", self.path):
            import h5py
        with (
            reading(self.path, "MOSAIC's betas", KeyError, AttributeError, RuntimeError),
            h5py.File(self.path) as file,
        ):
            if not isinstance(betas := file.get("betas"), h5py.Group) or not len(betas):
                raise UserError(
                    f"{self.path}: has no trials in a group `betas`. Give one person's file from "
                    "MOSAIC, such as sub-01_GOD.hdf5."
                )
            self._check_width(next(iter(betas.values())))
            yield betas

    def _check_width(self, trial: Any) -> None:
        if trial.shape not in ((WIDTH,), (WIDTH, 1)):
            raise UserError(
                f"{self.path}: {trial.name} has the shape {trial.shape}, not one value for each of "
                f"the {WIDTH:,} grayordinates. Give one person's file as MOSAIC publishes it."
            )


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
