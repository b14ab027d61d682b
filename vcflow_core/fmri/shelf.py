"""A subject's runs at one stage: a JSON index, and beside it a folder with a store for each run.

Snakemake knows only the index. A run's store is named by all that decided it, so a job that is
run again, for a new run or after a kill, makes only those that are missing.
"""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold
from vcflow_core.support.digests import digest
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.progress import track
from vcflow_core.support.provenance import versions
from vcflow_core.support.store import Store, writing

Source = TypeVar("Source")


def write_runs(
    index: Path,
    sources: Mapping[str, Source],
    make: Callable[[Source], Bold],
    decided_by: Callable[[Source], object],
) -> None:
    """`sources` are by scan file, and `decided_by` gives all else that one's result rests on."""
    folder = index.with_suffix("")
    libraries = versions()
    names = {
        scan: f"{digest([source, decided_by(source), libraries], 16)}.zarr"
        for scan, source in sources.items()
    }
    for outdated in set(folder.glob("*/")) - {folder / name for name in names.values()}:
        shutil.rmtree(outdated.rename(folder / f".{outdated.name}"))  # never half there by name
    for scan in track([s for s, name in names.items() if not (folder / name).exists()], "runs"):
        run = make(sources[scan])
        with writing(folder / names[scan]) as store:
            store.append(bold=run.data)
            store.attrs = {"path": run.path, "tr": run.tr}
    write_json(index, names)


def run_stores(index: Path) -> dict[str, Path]:
    """By scan file."""
    stores = {scan: index.with_suffix("") / name for scan, name in read_json(index).items()}
    if not all(store.exists() for store in stores.values()):
        raise UserError(f"{index}: the runs that it lists are gone. Delete it too, and run again.")
    return stores


def read_run(path: Path) -> Bold:
    store = Store(path)
    return Bold(store["bold"][:], **store.attrs)
