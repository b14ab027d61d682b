"""Finds the training or library clips that show test material, by what they show."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import target_rows
from vcflow_core.stimuli.overlap import Clips, find_overlap
from vcflow_core.stimuli.signatures import signatures
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Rows, Store, writing

Chosen = dict[str, list[int] | None]  # by a file's id, the numbers of its clips; None for all


def run(
    clips: list[Path], out: Path, trained: Chosen, tested: Chosen, names: dict[str, str]
) -> None:
    """`names` are those of the test files. The store also keeps every clip's signature."""
    frames = Rows(clips, "frames")
    every = np.concatenate(
        [signatures(frames[rows]) for rows in in_batches(len(frames), 64, "comparing")]
    )
    counts = dict(file for path in clips for file in Store(path).attrs["files"])
    ours, theirs = _clips(trained, counts), _clips(tested, counts)
    matches = {clip: clip for clip in set(ours) & set(theirs)}
    if ours and theirs:
        sides = (Clips.named(every[target_rows(clips, side)], side) for side in (ours, theirs))
        matches = {ours[i]: theirs[j] for i, j in find_overlap(*sides)} | matches
    with writing(out) as store:
        store.append(signatures=every)
        store.attrs["files"] = [file for path in clips for file in Store(path).attrs["files"]]
        store.attrs["matches"] = [(*clip, names[test[0]]) for clip, test in sorted(matches.items())]


def _clips(chosen: Chosen, counts: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(
        (file, n) for file, numbers in chosen.items() for n in numbers or range(counts[file])
    )
