"""Timing, and what a benchmark is given and gives back."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.config import PIPELINE
from vcflow_core.settings import Settings


@dataclass(frozen=True)
class Bench:
    folder: Path  # empty, for its files
    scale: float  # of the input, against the stated size
    settings: Settings

    def count(self, stated: int) -> int:
        return max(2, round(stated * self.scale))


@dataclass(frozen=True)
class Row:
    work: str
    ours: float  # seconds
    peer: str = ""
    theirs: float | None = None

    def __str__(self) -> str:
        if self.theirs is None:
            return f"| {self.work} | {self.ours:.3g} | | | |"
        ratio = self.theirs / self.ours
        return f"| {self.work} | {self.ours:.3g} | {self.peer} | {self.theirs:.3g} | {ratio:.3g} |"


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def in_turns(rounds: int, *works: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    """Each one's best time and last result. Taking turns evens out a machine's moods."""
    found = [[timed(work) for work in works] for _ in range(rounds)]
    best = np.min([[seconds for seconds, _ in turn] for turn in found], axis=0)
    return best.tolist(), [result for _, result in found[-1]]


def check_alike(ours: Any, theirs: Any, least: float) -> None:
    r = np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1]
    if not r >= least:
        raise AssertionError(f"ours and the peer's answer correlate at {r:.4f}, under {least}")


def first_release(folder: Path) -> Path:
    """Unpacks release 0.1.0 from this clone's history, and gives its Snakefile."""
    archive, here = folder.absolute() / "release.tar", Path(__file__).parents[1]
    subprocess.run(["git", "archive", "--output", archive, "7a28bb0"], cwd=here, check=True)
    shutil.unpack_archive(archive, folder / "release", filter="data")
    return folder.absolute() / "release" / "Snakefile"


def workflow(folder: Path, *arguments: str, snakefile: Path | None = None) -> str:
    """Runs Snakemake there on every core, and gives what it printed."""
    launcher = [sys.executable, "-m", "snakemake", "-s", str(snakefile or PIPELINE / "Snakefile")]
    command = [*launcher, "--directory", str(folder.absolute()), "--cores", "all", *arguments]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=folder
    )
    if done.returncode:
        raise RuntimeError(done.stdout[-3000:])
    return done.stdout
