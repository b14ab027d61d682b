"""The training subjects' samples and their clips' targets, streamed as batches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.model.losses import mixing_matrix
from vcflow_core.settings import Contrast, Schedule
from vcflow_core.support.chunks import chunks
from vcflow_core.support.hardware import device
from vcflow_core.support.store import Table


@dataclass(frozen=True)
class Draw:
    """One batch, before it is read: the same B clips for each of S subjects."""

    subjects: np.ndarray  # (S,)
    clips: np.ndarray  # (B,)
    samples: np.ndarray  # (S, B)
    mixing: Tensor  # (B, B), shared by the subjects so that Eq. 5 keeps its pairs


class Cohort:
    def __init__(self, samples: TrainingSet) -> None:
        self.samples = samples
        self.per_sample: dict[str, Table] = {"bold": samples.bold}
        self.per_clip: dict[str, Table] = {}

    def add_targets(self, stores: Sequence[Path], *names: str) -> None:
        self.per_clip |= {name: self.samples.targets(stores, name) for name in names}

    def draws(
        self,
        clips: np.ndarray,
        sizes: Schedule,
        random: np.random.Generator,
        contrast: Contrast | None,
    ) -> list[Draw]:
        """An epoch: the repeats of these clips, with no clip twice in a batch."""
        draws, repeats = [], self.samples.repeats
        for viewers, group in self._by_viewers(clips, sizes.clips).items():
            orders = {(c, s): random.permutation(repeats[c][s]) for c in group for s in viewers}
            turns = max(map(len, orders.values()))
            if sizes.showings:
                turns = min(turns, max(1, sizes.showings // len(viewers)))
            for turn in range(turns):
                left = [c for c in group if any(turn < len(orders[c, s]) for s in viewers)]
                for some in chunks(random.permutation(left), sizes.clips):
                    for who in chunks(
                        random.permutation(viewers)[: sizes.showings], sizes.subjects
                    ):
                        rows = [[orders[c, s].take(turn, mode="wrap") for c in some] for s in who]
                        mixing = _draw_mixing(len(some), contrast, random)
                        draws.append(Draw(who, some, np.array(rows), mixing))
        return [draws[index] for index in random.permutation(len(draws))]

    def _by_viewers(self, clips: np.ndarray, batch: int) -> dict[tuple[int, ...], list[int]]:
        """Clips grouped by who saw them. If few clips share a set of viewers, they are grouped by
        subject instead, so that there are enough negatives."""
        viewers = {clip: tuple(self.samples.repeats[clip]) for clip in clips.tolist()}
        sizes, groups = Counter(viewers.values()), defaultdict(list)
        for clip, people in viewers.items():
            rare = sizes[people] < min(batch, len(clips)) / 2
            for group in [(person,) for person in people] if rare else [people]:
                groups[group].append(clip)
        return groups

    def read(self, draw: Draw) -> dict[str, Tensor]:
        arrays = {name: table[draw.samples] for name, table in self.per_sample.items()}
        arrays |= {name: table[draw.clips] for name, table in self.per_clip.items()}
        batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
        batch |= {"subject": torch.from_numpy(draw.subjects), "mixing": draw.mixing}
        return {n: t.pin_memory() for n, t in batch.items()} if device().type == "cuda" else batch

    def batches(self, draws: Iterable[Draw]) -> Iterator[dict[str, Tensor]]:
        """Each is read while the one before it is in use."""
        with ThreadPoolExecutor(1) as reader:
            ready = None
            for draw in draws:
                coming = reader.submit(self.read, draw)
                if ready:
                    yield on_device(ready.result())
                ready = coming
            if ready:
                yield on_device(ready.result())


def on_device(batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    moved = {name: tensor.to(device(), non_blocking=True) for name, tensor in batch.items()}
    return {name: t.float() if t.is_floating_point() else t for name, t in moved.items()}


def _draw_mixing(clips: int, contrast: Contrast | None, random: np.random.Generator) -> Tensor:
    if contrast is None:
        return torch.eye(clips)
    mixed = random.random(clips) < contrast.mixed_share
    weight = np.where(mixed, random.beta(contrast.beta, contrast.beta, clips), 1)
    return mixing_matrix(torch.tensor(random.permutation(clips)), torch.tensor(weight).float())
