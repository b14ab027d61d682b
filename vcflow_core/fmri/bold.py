"""One fMRI run on the visual vertices, and a store of such runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vcflow_core.store import Store, writing


@dataclass(frozen=True)
class Bold:
    data: np.ndarray  # float32 (volumes, 8921)
    tr: float  # seconds
    path: str  # the file it came from


def write_runs(path: Path, runs: Iterable[Bold]) -> None:
    with writing(path) as store:
        store.attrs["runs"] = []
        for run in runs:
            store.append(bold=run.data)
            store.attrs["runs"].append({"path": run.path, "tr": run.tr, "volumes": len(run.data)})


def read_runs(path: Path, only: str | None = None) -> Iterator[Bold]:
    store, start = Store(path), 0
    rows = store["bold"]
    for run in store.attrs["runs"]:
        if only in (None, run["path"]):
            yield Bold(rows[start : start + run["volumes"]], run["tr"], run["path"])
        start += run["volumes"]
