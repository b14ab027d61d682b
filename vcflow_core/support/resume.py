"""Work that outlives a killed job, for as long as its settings, code and inputs stay the same."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from vcflow_core.support.progress import in_batches

Compute = Callable[[slice], Mapping[str, Any]]


@contextmanager
def resumable(output: Path, identity: str) -> Iterator[Path]:
    """A hidden folder beside the output. A new `identity` empties it, and success removes it."""
    parent = output.with_name(f".{output.name}.resume")
    folder = parent / hashlib.sha256(identity.encode()).hexdigest()[:16]
    if not folder.is_dir():
        shutil.rmtree(parent, ignore_errors=True)
        folder.mkdir(parents=True)
    yield folder
    shutil.rmtree(parent)


def kept_batches(
    folder: Path | None, count: int, size: int, what: str, compute: Compute
) -> Iterator[dict[str, Any]]:
    """The arrays of each batch of `count` rows. Those that an earlier attempt made are reused.

    With a process on each card, every one computes its share here, and only the first returns.
    """
    rank, processes = int(os.getenv("LOCAL_RANK", 0)), int(os.getenv("LOCAL_WORLD_SIZE", 1))
    if folder and processes > 1:
        for rows in islice(in_batches(count, size, what), rank, None, processes):
            _kept(folder, rows, compute)
        if rank:
            sys.exit(0)
    every = in_batches(count, size, what)
    return (_kept(folder, rows, compute) if folder else dict(compute(rows)) for rows in every)


def _kept(folder: Path, rows: slice, compute: Compute) -> dict[str, Any]:
    import numpy as np  # only now: a job sets its thread count before numpy loads

    path = folder / f"{rows.start}-{rows.stop}.npz"
    if path.exists():
        with np.load(path) as earlier:
            return dict(earlier)
    arrays, partial = dict(compute(rows)), folder / f"partial{os.getenv('LOCAL_RANK', '')}.npz"
    np.savez(partial, allow_pickle=False, **arrays)
    partial.replace(path)
    return arrays
