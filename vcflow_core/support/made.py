"""How a finished job is known to be current, without Snakemake's own records.

An intermediate is a link, named by its job's key, to a folder under `made/`, named by its recipe:
the job's code and settings, and the content of what it read. So when an input is made again and
comes out the same, nothing after it is computed again. A result has a fixed name, so it has a
stamp that holds its job's key.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vcflow_core.support.digests import digest, file_digest
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.progress import log

MADE = "made"


def make_once(
    link: Path, own: str, reads: Sequence[str], make: Callable[[Path, str], None], again: bool
) -> None:
    """`own` is a digest of the job's code and settings. `make` takes a folder and the recipe."""
    recipe = digest([own, [_content(Path(path)) for path in reads]], 16)
    folder = link.parent / MADE / recipe
    if folder.exists() and not again:
        log.info("reusing an earlier job's output, from the same code, settings and inputs")
    else:
        # Two jobs on a cluster may share a recipe, so each writes under its own name.
        new, old = (link.with_name(f".{link.name}.{age}") for age in ("new", "old"))
        shutil.rmtree(new, ignore_errors=True)
        make(new, recipe)
        folder.parent.mkdir(exist_ok=True)
        if folder.exists():
            shutil.rmtree(old, ignore_errors=True)
            shutil.rmtree(folder.rename(old) if again else new)
        if new.exists():
            new.rename(folder)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(MADE, recipe))


def _content(folder: Path) -> str:
    """A digest of a finished folder's files, computed once."""
    if not (note := folder / ".digest").exists():
        files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        write_json(note, digest([(p.relative_to(folder), file_digest(p)) for p in files], 16))
    return str(read_json(note))


@contextmanager
def stamped(stamp: Path, key: str, sources: Sequence[str]) -> Iterator[None]:
    """The stamp also lists the intermediates behind the result, which `vcflow clean` spares."""
    stamp.unlink(missing_ok=True)
    yield
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text("\n".join([key, *sources]))


def has_stamp(stamp: Path, key: str) -> bool:
    return stamp.is_file() and stamp.read_text().startswith(key)
