"""The environment that jobs start in."""

import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from vcflow_core.support import warm
from vcflow_core.support.digests import digest

PACKAGE = Path(__file__).resolve().parents[1]
CACHE = Path(".snakemake", "vcflow")  # holds nothing that cannot be worked out again
# By default glibc hands each large tensor back, and faults its pages in again for the next.
TUNABLES = {"hugetlb": 1, "mmap_threshold": 32 << 20, "trim_threshold": 256 << 20}
MALLOC = ":".join(f"glibc.malloc.{name}={value}" for name, value in TUNABLES.items())


def reuse_memory() -> None:
    os.environ.setdefault("GLIBC_TUNABLES", MALLOC)


def use_this_python() -> None:
    """Jobs get the Snakefile's interpreter and package, also where no venv is activated."""
    # The package is linked into a folder of its own, or its neighbours in site-packages would
    # take the place of a conda environment's.
    alone = (CACHE / digest(str(PACKAGE))).absolute()
    alone.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (alone / PACKAGE.name).symlink_to(PACKAGE)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["VCFLOW_PACKAGE"] = str(alone)  # Snakemake drops PYTHONPATH for a conda job


def note_forced(rules: Iterable[str]) -> None:
    """The jobs of these rules, or of all for `*`, compute again what they could reuse."""
    os.environ["VCFLOW_FORCED"] = " ".join(rules)


def warm_up(modules: Collection[str], cores: int) -> None:
    """Imports these stages once for all their jobs."""
    if len(modules) < 2 or sys.platform != "linux":  # on macOS, forking is unsafe
        return
    path = os.pathsep.join(filter(None, [os.environ["VCFLOW_PACKAGE"], os.getenv("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": str(cores)}
    with suppress(OSError):  # such as a temporary folder too long for a socket's address
        warm.start(["-P", "-m", "vcflow_core.stages", "serve", ",".join(modules)], environment)
