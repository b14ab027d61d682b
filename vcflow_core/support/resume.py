"""Work that outlives a killed job, for as long as its settings, code and inputs stay the same."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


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


def kept(
    folder: Path | None, rows: slice, compute: Callable[[slice], Mapping[str, Any]]
) -> dict[str, Any]:
    """A batch's arrays, from an earlier attempt if it got that far."""
    import numpy as np  # only now: a job sets its thread count before numpy loads

    if folder is None:
        return dict(compute(rows))
    path = folder / f"{rows.start}-{rows.stop}.npz"
    if path.exists():
        with np.load(path) as earlier:
            return dict(earlier)
    arrays, partial = dict(compute(rows)), folder / "partial.npz"
    np.savez(partial, allow_pickle=False, **arrays)
    partial.replace(path)
    return arrays
