"""The part of each run that belongs to a split, and the holding out for `split: both`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vcflow_core.datasets.run import Run

GAP_CLIPS = 10  # before the held-out end of a film; the widest window reaches this far
Span = tuple[int, int]  # the first clip of a file, and the one after the last


@dataclass(frozen=True)
class Shown:
    """One video or image, in one run."""

    path: Path
    id: str  # of its content
    span: Span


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
            if path in files and files[path].span[0] <= number < files[path].span[1]
        }
        return np.array(list(chosen)), list(chosen.values())


def split_runs(
    runs: Sequence[Run], shown: Sequence[Sequence[Shown]], share: float
) -> list[Viewing]:
    """`shown` has the files of each run."""
    spans: dict[str, Span] = {}
    for run, files in zip(runs, shown, strict=True):
        for file in files if run.split == "both" else ():
            start, stop = spans.get(file.id, file.span)
            spans[file.id] = min(start, file.span[0]), max(stop, file.span[1])
    parts = _hold_out(spans, share)
    viewings = []
    for run, files in zip(runs, shown, strict=True):
        if run.split == "both":
            viewings += [Viewing(run, name, list(_within(files, parts[name]))) for name in parts]
        else:
            viewings.append(Viewing(run, run.split, files))
    return [viewing for viewing in viewings if viewing.shown]


def _hold_out(spans: Mapping[str, Span], share: float) -> dict[str, dict[str, Span]]:
    """The end of each film is for testing. Of images and short videos, whole files are."""
    train, test, short = {}, {}, []
    for file, (start, stop) in spans.items():
        cut = stop - round(share * (stop - start))
        if cut == stop or cut - start <= 2 * GAP_CLIPS:
            short.append(file)
        else:
            train[file], test[file] = (start, cut - GAP_CLIPS), (cut, stop)
    # Sorting by digest is a shuffle that does not depend on the files' names or order.
    for place, file in enumerate(sorted(short)):
        (test if place < round(share * len(short)) else train)[file] = spans[file]
    return {"train": train, "test": test}


def _within(files: Sequence[Shown], spans: Mapping[str, Span]) -> Iterator[Shown]:
    for file in files:
        start, stop = spans.get(file.id, (0, 0))
        start, stop = max(start, file.span[0]), min(stop, file.span[1])
        if start < stop:
            yield Shown(file.path, file.id, (start, stop))
