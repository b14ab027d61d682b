"""The stores that `prepare` writes: a BOLD response for each showing of a clip."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.fmri.trends import at_order
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Rows, Store

SELECTION = "selection.json"


@dataclass(frozen=True, order=True)
class MediaFile:
    """A video or an image."""

    name: str
    id: str  # a digest of its content, which its copies share
    size: int  # bytes
    clips: int

    @property
    def stem(self) -> str:
        return Path(self.name).stem


@dataclass(frozen=True, eq=False)
class StoredRun:
    subject: int
    number: int  # among that subject's runs
    samples: np.ndarray  # (n,)
    clips: np.ndarray  # (n,)


class _Retrended(Rows):
    """The stores' responses, as if they had been detrended at a lower order."""

    def __init__(self, stores: Sequence[Path], order: int) -> None:
        super().__init__(stores, "bold")
        counts = [run["responses"] for path in stores for run in Store(path).attrs["runs"]]
        self.run_of = np.repeat(np.arange(len(counts)), counts)
        self.drift, self.trend = Rows(stores, "drift")[:], Rows(stores, "trend")
        self.order = order

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        values, wanted = np.array(super().__getitem__(rows)), self.index[rows]
        runs = np.unique(self.run_of[wanted])
        for run, trend in zip(runs, self.trend[runs], strict=True):
            own = self.run_of[wanted] == run
            values[own] = at_order(values[own], self.drift[wanted[own]], trend, self.order)
        return values


class Samples:
    """Some subjects' stores, joined. Samples are numbered through the stores, and clips through
    `files`. The `dropped` samples keep their numbers, and belong to no clip. A
    `detrend_order` is one below that of the stores."""

    def __init__(
        self,
        stores: Sequence[Path],
        dropped: Collection[int] = (),
        detrend_order: int | None = None,
    ) -> None:
        self.stores = [Store(path) for path in stores]
        self.subjects: list[str] = [store.attrs["subject"] for store in self.stores]
        self.detrend_order = detrend_order
        # Each response once, however many windows it is in.
        self.responses = (
            Rows(stores, "bold") if detrend_order is None else _Retrended(stores, detrend_order)
        )
        offsets = zip(self.stores, self.responses.starts, strict=False)
        self.rows = np.concatenate([store["window"][:] + start for store, start in offsets])
        self.window = self.responses.take(self.rows)  # (samples, K, V)
        self.bold = self.responses.take(self.rows[:, self.rows.shape[1] // 2])  # at the lag

        named = sorted(MediaFile(**file) for store in self.stores for file in store.attrs["files"])
        self.files = sorted({file.id: file for file in reversed(named)}.values())
        counts = [file.clips for file in self.files]
        self.video = np.repeat(np.arange(len(counts)), counts)  # each clip's place in `files`
        self.numbers = np.concatenate([np.arange(count) for count in counts])  # within that file
        self.runs = list(self._runs(np.cumsum([0, *counts])))
        self.viewer = np.concatenate([[run.subject] * len(run.clips) for run in self.runs]).astype(
            int
        )
        self.showings = np.bincount(
            np.concatenate([run.clips for run in self.runs])
        )  # of each clip

        # The samples of each clip, by subject.
        self.repeats: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for run in self.runs:
            for sample, clip in zip(run.samples.tolist(), run.clips.tolist(), strict=True):
                if sample not in dropped:
                    self.repeats[clip][run.subject].append(sample)
        self.seen = np.array(sorted(self.repeats), int)

    def _runs(self, first_clips: np.ndarray) -> Iterator[StoredRun]:
        first_clip = {file.id: first for file, first in zip(self.files, first_clips, strict=False)}
        start = 0
        for subject, store in enumerate(self.stores):
            for number, run in enumerate(store.attrs["runs"]):
                clips = np.array([first_clip[file] + clip for file, clip in run["clips"]], int)
                yield StoredRun(subject, number, start + np.arange(len(clips)), clips)
                start += len(clips)

    def about(self, run: StoredRun) -> dict[str, Any]:
        return dict(self.stores[run.subject].attrs["runs"][run.number])

    def names(self, clips: np.ndarray) -> list[tuple[str, int]]:
        """These clips as they are known in every store: by their file's id, and their number."""
        return [(self.files[self.video[clip]].id, int(self.numbers[clip])) for clip in clips]

    @property
    def every_name(self) -> list[tuple[str, int]]:
        return self.names(np.arange(len(self.video)))

    def targets(self, stores: Sequence[Path], name: str) -> Rows:
        """An array of the stimuli's stores, with a row for each clip here."""
        return Rows(stores, name, target_rows(stores, self.every_name))

    def of(self, clips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Everyone's samples of these clips (n,), and which of the clips each is of (n,)."""
        pairs = [
            (sample, place)
            for place, clip in enumerate(clips.tolist())
            for samples in self.repeats[clip].values()
            for sample in samples
        ]
        samples, places = np.array(pairs).T
        return samples, places

    def repeats_of(self, subject: int, clips: np.ndarray) -> Iterator[np.ndarray]:
        """The windows (repeats, K, V) of each of these clips."""
        return (self.window[np.array(self.repeats[clip][subject])] for clip in clips.tolist())


class TrainingSet(Samples):
    """The samples that `select_samples` kept, with its `training` and `validation` clips."""

    def __init__(self, stores: Sequence[Path], selection: Path) -> None:
        chosen = read_json(selection / SELECTION)
        super().__init__(stores, set(chosen["dropped"]), chosen_order(selection))
        self.training = np.array(chosen["training"])
        self.validation = np.array(chosen["validation"])
        self.halves = np.array_split(self.training, 2)  # for cross-fitting


def chosen_order(selection: Path) -> int | None:
    """The order of detrending that a fold chose, if it is below `fmri.detrend_order`."""
    order: int | None = read_json(selection / SELECTION).get("detrend_order")
    return order


def target_rows(stores: Sequence[Path], clips: Sequence[tuple[str, int]]) -> list[int]:
    """Where these clips are in some stimuli's stores, taken end to end."""
    first_row, start = {}, 0
    for path in stores:
        for file, count in Store(path).attrs["files"]:
            first_row[file] = start
            start += count
    return [first_row[file] + number for file, number in clips]


def target_captions(labels: Sequence[Path], clips: Sequence[tuple[str, int]]) -> list[str]:
    every = [caption for path in labels for caption in Store(path).attrs["captions"]]
    return [every[row] for row in target_rows(labels, clips)]
