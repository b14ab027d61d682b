"""The part of each run that belongs to a split, and the holding out for `split: both`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vcflow_core.datasets.run import Run

GAP_CLIPS = 10  # before the held-out end of a film; the widest window reaches this far


@dataclass(frozen=True)
class Shown:
    """One video or image, in one run."""

    path: Path
    id: str  # of its content
    numbers: frozenset[int]  # of its clips


@dataclass(frozen=True)
class Viewing:
    run: Run
    split: str  # never `both`
    shown: Sequence[Shown]

    def select(
        self, paths: Sequence[Path], numbers: np.ndarray
    ) -> tuple[np.ndarray, list[tuple[str, int]]]:
        """Which of the run's showings (n,) are in this split, and their files' ids and numbers."""
        files = {file.path: file for file in self.shown}
        chosen = {
            place: (files[path].id, int(number))
            for place, (path, number) in enumerate(zip(paths, numbers, strict=True))
            if path in files and number in files[path].numbers
        }
        return np.array(list(chosen)), list(chosen.values())


def split_runs(
    runs: Sequence[Run], shown: Sequence[Sequence[Shown]], share: float
) -> list[Viewing]:
    """`shown` has the files of each run."""
    clips: dict[str, set[int]] = defaultdict(set)
    for run, files in zip(runs, shown, strict=True):
        for file in files if run.split == "both" else ():
            clips[file.id] |= file.numbers
    parts = _hold_out(clips, share)
    viewings = []
    for run, files in zip(runs, shown, strict=True):
        if run.split == "both":
            viewings += [Viewing(run, name, list(_within(files, parts[name]))) for name in parts]
        else:
            viewings.append(Viewing(run, run.split, files))
    return [viewing for viewing in viewings if viewing.shown]


def _hold_out(clips: Mapping[str, set[int]], share: float) -> dict[str, dict[str, set[int]]]:
    """The end of each film is for testing. Of images and short videos, whole files are."""
    train, test, short = {}, {}, []
    for file, numbers in clips.items():
        held_out = sorted(numbers)[len(numbers) - round(share * len(numbers)) :]
        before = {number for number in numbers if held_out and number < held_out[0] - GAP_CLIPS}
        if len(before) > GAP_CLIPS:
            train[file], test[file] = before, set(held_out)
        else:
            short.append(file)
    # Sorting by digest is a shuffle that does not depend on the files' names or order.
    for place, file in enumerate(sorted(short)):
        (test if place < round(share * len(short)) else train)[file] = clips[file]
    return {"train": train, "test": test}


def _within(files: Sequence[Shown], clips: Mapping[str, set[int]]) -> Iterator[Shown]:
    for file in files:
        if numbers := file.numbers & clips.get(file.id, set()):
            yield Shown(file.path, file.id, numbers)
