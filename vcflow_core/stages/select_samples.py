"""Chooses what a model learns from, and sets the validation clips aside.

Left out are runs that disagree with the training subjects' other runs, and clips that show test
material. The held-out subject's scans play no part.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import SELECTION, Samples, StoredRun
from vcflow_core.datasets.split import BLOCK_CLIPS, clear_of, split_clips
from vcflow_core.datasets.verdicts import verdicts
from vcflow_core.settings import Validation
from vcflow_core.stimuli.overlap import Clips, find_overlap
from vcflow_core.support.excluded import Excluded, check_loss, ranges
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.store import Store

Loss = tuple[StoredRun, np.ndarray, Excluded]  # a run, which of its samples go, and why


def run(
    samples: list[Path],
    overlap: Path,
    out: Path,
    lag_seconds: float,
    validation: Validation,
    scans: list[list[str]],
) -> None:
    """`scans` names each subject's runs, for messages."""
    every = Samples(samples)
    losses = [*_faulty_runs(every, lag_seconds), *_test_material(every, overlap)]
    dropped = {sample for _, lost, _ in losses for sample in lost.tolist()}
    kept = Samples(samples, dropped)
    for subject, name in enumerate(every.subjects):
        before, after = (sum(subject in who for who in s.repeats.values()) for s in (every, kept))
        about = every.stores[subject].attrs
        causes = (f"{scans[subject][r.number]}, {e}" for r, _, e in losses if r.subject == subject)
        check_loss(name, about["clips"], about["lost"] + before - after, causes)

    training, held_out = _split(kept, overlap, validation)
    excluded = [(run.subject, run.number, asdict(why)) for run, _, why in losses]
    with atomic(out) as folder:
        chosen = {"training": training.tolist(), "validation": held_out.tolist()}
        write_json(folder / SELECTION, {"dropped": sorted(dropped), **chosen, "excluded": excluded})


def _faulty_runs(samples: Samples, lag: float) -> Iterator[Loss]:
    for stored, verdict in verdicts(samples, lag).items():
        if verdict.fault:
            yield stored, stored.samples, Excluded("run", "", verdict.fault, len(stored.samples))


def _test_material(samples: Samples, overlap: Path) -> Iterator[Loss]:
    matches = {(file, number): test for file, number, test in Store(overlap).attrs["matches"]}
    for stored in samples.runs:
        places = defaultdict(list)  # by the training file and the test file
        for place, name in enumerate(samples.names(stored.clips)):
            if name in matches:
                file = samples.files[samples.video[stored.clips[place]]]
                places[file.name, matches[name]].append(place)
        for (file_name, test), some in places.items():
            numbers = ranges(np.unique(samples.numbers[stored.clips[some]]).tolist())
            reason = f"shows the same as the test stimulus {test}"
            why = Excluded("clips", f"{file_name}: {numbers}", reason, len(some))
            yield stored, stored.samples[some], why


def _split(samples: Samples, overlap: Path, wanted: Validation) -> tuple[np.ndarray, ...]:
    """Where files show the same, as re-encoded copies do, a block is held out of them all."""
    signatures = samples.targets([overlap], "signatures")

    def copies(of: np.ndarray) -> np.ndarray:
        others = np.setdiff1d(samples.seen, of)
        sides = (Clips.named(signatures[c], samples.names(c)) for c in (others, of))
        theirs, ours = find_overlap(*sides).T
        return others[theirs][samples.video[others[theirs]] != samples.video[of[ours]]]

    training, proposed = split_clips(samples.video, samples.seen, wanted)
    if len(samples.files) == 1 or not len(copies(proposed)):
        return training, proposed
    held_out = proposed[:0]
    for block in np.array_split(proposed, math.ceil(len(proposed) / BLOCK_CLIPS)):
        if len(held_out) < len(proposed):
            held_out = np.union1d(held_out, np.union1d(block, copies(block)))
    return clear_of(held_out, samples.video, samples.seen, wanted), held_out
