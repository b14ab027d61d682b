"""What a method learns from: the training subjects' responses, and their clips' targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import Samples, TrainingSet
from vcflow_core.errors import UserError
from vcflow_core.linear.statistics import target_statistics
from vcflow_core.methods.predictions import Responses
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Rows, Store, Table


@dataclass(frozen=True)
class Standardised:
    """Rows less their mean over the training clips, and divided by their spread there."""

    rows: Rows
    mean: np.ndarray
    spread: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        return np.asarray((self.rows[rows] - self.mean) / self.spread)

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True)
class Part:
    """n samples. Arrays stay on disk until they are indexed, so `bold[:]` reads them all."""

    bold: Table  # (n, V)
    windows: Table  # (n, K, V)
    subject: np.ndarray  # (n,), names
    clip: np.ndarray  # (n,), the same number for every showing of a clip
    targets: dict[str, Rows | Standardised]  # (n, ...) each


class Fold:
    """`training` and `validation` have a sample for each showing of a clip to a training subject.

    `test` has one for each test clip, the mean of its repeats. It is None for a method's `fit`.
    """

    test: Part | None = None

    def __init__(self, samples: TrainingSet, clip: Sequence[Path], vae: Sequence[Path]) -> None:
        self.samples = samples
        self.per_clip = _clip_targets(samples, clip) | {"latents": samples.targets(vae, "latents")}
        statistics = target_statistics(self.per_clip["embedding"], samples.training)
        self.standard = {name: values.numpy() for name, values in statistics.items()}
        self.projection = Store(clip[0])["projection"][0]
        self.training = self._part(samples.training)
        self.validation = self._part(samples.validation)

    def _part(self, clips: np.ndarray) -> Part:
        samples = self.samples
        rows, places = samples.of(clips)
        return Part(
            samples.bold.take(rows),
            samples.window.take(rows),
            np.array(samples.subjects)[samples.viewer[rows]],
            clips[places],
            self._targets(self.per_clip, clips[places]),
        )

    def _targets(self, every: dict[str, Rows], clips: np.ndarray) -> dict[str, Rows | Standardised]:
        some = {name: rows.take(clips) for name, rows in every.items()}
        return {**some, "embedding": Standardised(some["embedding"], **self.standard)}

    def add_test(self, samples: Samples, clip: Sequence[Path]) -> None:
        responses = Responses.of(samples.repeats_of(0, samples.seen))
        targets = self._targets(_clip_targets(samples, clip), samples.seen)
        subject = np.repeat(samples.subjects, len(samples.seen))
        self.test = Part(responses.bold, responses.windows, subject, samples.seen, targets)


def _clip_targets(samples: Samples, clip: Sequence[Path]) -> dict[str, Rows]:
    return {"embedding": samples.targets(clip, "last"), "image": samples.targets(clip, "frames")}


def load_fold(folder: str | PathLike[str], subject: str, variant: str | None = None) -> Fold:
    """The fold that leaves a subject out, from the folder in which the workflow ran."""
    target = Path("results", f"variants/{variant}" if variant else "", subject, "fold.json")
    index = read_json(path) if (path := Path(folder, target)).is_file() else {}
    stores = {key: [Path(folder, p) for p in np.atleast_1d(paths)] for key, paths in index.items()}
    if not stores or not all(path.exists() for paths in stores.values() for path in paths):
        remedy = "Delete it, and ask" if stores else "Ask"
        raise UserError(f"{path}: this fold is not prepared. {remedy} the workflow for {target}.")
    samples = TrainingSet(stores["samples"], *stores["selection"])
    fold = Fold(samples, stores["clip"], stores["vae"])
    fold.add_test(Samples(stores["test"], (), samples.detrend_order), stores["test_clip"])
    return fold
