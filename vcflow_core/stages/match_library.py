"""Finds each test clip's closest clips among the training stimuli and in the library folders."""

from pathlib import Path

import torch

from vcflow_core.datasets.samples import TrainingSet, target_rows
from vcflow_core.generation.matches import write_matches
from vcflow_core.methods.matching import candidate_signals, has_own_score, search
from vcflow_core.support.chunks import chunks
from vcflow_core.support.clips import key_frame
from vcflow_core.support.store import Rows, Store


def run(
    predictions: Path,
    samples: list[Path],
    selection: Path,
    clip: list[Path],
    out: Path,
    names: dict[str, str],
    folders: list[Path] | None = None,
    overlap: Path | None = None,
) -> None:
    """`folders` are CLIP's stores of those, and `names` their files' by id."""
    learnt = TrainingSet(samples, selection)  # which has no clip that shows test material
    names = {file.id: file.name for file in learnt.files} | names
    clips = learnt.names(learnt.seen)
    if folders and overlap:
        banned = {(file, number) for file, number, _ in Store(overlap).attrs["matches"]}
        files = (file for path in folders for file in Store(path).attrs["files"])
        every = ((file, number) for file, count in files for number in range(count))
        clips = list(dict.fromkeys([*clips, *(each for each in every if each not in banned)]))
    stores, predicted = [*clip, *(folders or [])], Store(predictions)
    rows = target_rows(stores, clips)
    frames = Rows(stores, "frames", rows)
    key = key_frame(frames.shape[1])
    pooled = torch.cat(
        [torch.tensor(frames[some][:, key]) for some in chunks(range(len(rows)), 1024)]
    )
    features = Rows(stores, "features", rows)
    signals = candidate_signals(predicted, features) if has_own_score(predicted) else None
    if signals is not None:  # the model overfits its training clips, so these are out of fold
        signals[: len(learnt.seen)] = torch.tensor(predicted["seen_signals"][0])
    library = [(file, number, names[file]) for file, number in clips]
    write_matches(out, search(predicted, pooled.float(), signals), library)
