"""Zarr 3 groups of arrays that are written in order and read by row.

Each row is an uncompressed chunk within a shard. zarr-python opens these stores too, but
TensorStore reads a shuffled batch of rows much faster: see docs/speed.md.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

from vcflow_core.support.files import atomic, read_json, write_json

SHARD_BYTES, SHARD_ROWS = 16 << 20, 1024
# A store has one writer and is renamed when complete, and Lustre may have no locks.
_CONTEXT = ts.Context({"file_io_sync": False, "file_io_locking": {"mode": "none"}})


def _spec(path: Path) -> dict[str, Any]:
    return {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": str(path.resolve())},
        # A lost shard must be an error, not zeros.
        "store_data_equal_to_fill_value": True,
        "fill_missing_data_reads": False,
    }


class _Appender:
    """Holds rows back until they fill a shard, so that no shard is written twice."""

    def __init__(self, path: Path, like: np.ndarray) -> None:
        row = like.shape[1:]
        self.shard = int(np.clip(SHARD_BYTES // (like.itemsize * np.prod(row)), 1, SHARD_ROWS))
        self.held: list[np.ndarray] = []
        layout = ts.ChunkLayout(read_chunk_shape=[1, *row], write_chunk_shape=[self.shard, *row])
        self.array = ts.open(
            _spec(path),
            create=True,
            dtype=like.dtype,
            shape=[0, *row],
            chunk_layout=layout,
            context=_CONTEXT,
        ).result()

    def append(self, rows: np.ndarray) -> None:
        self.held.append(rows)
        count = sum(map(len, self.held))
        if count >= self.shard:
            self.flush(count - count % self.shard)

    def flush(self, count: int | None = None) -> None:
        rows = np.concatenate(self.held)
        ready, start = rows[:count], self.array.shape[0]
        self.array = self.array.resize(exclusive_max=[start + len(ready), *rows.shape[1:]]).result()
        self.array[start:].write(ready).result()
        self.held = [rows[len(ready) :].copy()]  # a view would keep what was written in memory


class Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.attrs: dict[str, Any] = {}
        self.arrays: dict[str, _Appender] = {}

    def append(self, **rows: np.ndarray) -> None:
        for name, values in rows.items():
            if name not in self.arrays:
                self.arrays[name] = _Appender(self.folder / name, values)
            self.arrays[name].append(values)


@contextmanager
def writing(path: Path, attrs: Mapping[str, Any] | None = None) -> Iterator[Writer]:
    with atomic(path) as folder:
        writer = Writer(folder)
        writer.attrs |= attrs or {}
        yield writer
        for array in writer.arrays.values():
            array.flush()
        group = {"zarr_format": 3, "node_type": "group", "attributes": writer.attrs}
        write_json(folder / "zarr.json", group)


class Rows:
    """The arrays of one name in several stores, end to end, read on demand.

    A store that got no rows has no such array. `only` narrows them to some rows, in its
    order and shape.
    """

    def __init__(
        self, stores: Sequence[Path], name: str, only: Sequence[int] | np.ndarray | None = None
    ) -> None:
        self.parts = [
            ts.open(_spec(path / name), context=_CONTEXT).result()
            for path in stores
            if (path / name).is_dir()
        ]
        self.starts = np.cumsum([0, *(part.shape[0] for part in self.parts)])
        self.index = np.arange(self.starts[-1]) if only is None else np.array(only)
        self.shape: tuple[int, ...] = (*self.index.shape, *self.parts[0].shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def take(self, rows: np.ndarray) -> "Rows":
        """Some of the rows, still unread."""
        some = copy.copy(self)
        some.index = self.index[rows]
        some.shape = (*some.index.shape, *self.parts[0].shape[1:])
        return some

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        wanted = np.asarray(self.index[rows])
        owner = np.searchsorted(self.starts, wanted, side="right") - 1
        reads = {
            part: self.parts[part][_as_slice(wanted[owner == part] - self.starts[part])].read()
            for part in np.unique(owner)
        }
        shape = *wanted.shape, *self.parts[0].shape[1:]
        if len(reads) == 1:
            return np.asarray(reads.popitem()[1].result()).reshape(shape)
        values = np.empty(shape, self.parts[0].dtype.numpy_dtype)
        for part, read in reads.items():
            values[owner == part] = read.result()
        return values


def _as_slice(rows: np.ndarray) -> slice | np.ndarray:
    """Consecutive rows are read faster as a slice."""
    return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows


Table = Rows | np.ndarray


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.attrs: dict[str, Any] = read_json(path / "zarr.json")["attributes"]

    def __contains__(self, name: str) -> bool:
        return (self.path / name).is_dir()

    def get(self, name: str) -> Rows | None:
        return Rows([self.path], name) if name in self else None

    def __getitem__(self, name: str) -> Rows:
        return Rows([self.path], name)
