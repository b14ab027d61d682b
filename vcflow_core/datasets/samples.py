"""The stores that shift_hrf writes: one BOLD response for each showing of a clip."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vcflow_core.support.store import Rows, Store


class Samples:
    """Some subjects' stores, joined.

    Samples are numbered through the stores, and clips through the stimuli in the order of their
    paths, which is how the workflow lists target stores too.
    """

    def __init__(self, stores: Sequence[Path]) -> None:
        contents = [Store(path).attrs for path in stores]
        self.responses = Rows(stores, "bold")  # each once, however many windows it is in
        self.rows = np.concatenate(
            [
                Store(path)["window"][:] + at
                for path, at in zip(stores, self.responses.starts, strict=False)
            ]
        )
        self.window = Rows(stores, "bold", self.rows)  # (samples, K, V)
        self.bold = Rows(stores, "bold", self.rows[:, self.rows.shape[1] // 2])  # at the lag itself
        self.subjects: list[str] = [content["subject"] for content in contents]
        self.runs = [run for content in contents for run in content["runs"]]

        stimuli = {
            path: files for content in contents for path, files in content["stimuli"].items()
        }
        first, self.files = {}, []
        self.numbers: list[int] = []  # of each clip within its file
        for path in sorted(stimuli):
            first[path] = len(self.numbers)
            self.files += stimuli[path]
            self.numbers += [number for file in stimuli[path] for number in range(file["clips"])]
        # For each clip, which of `files` it was cut from.
        self.video = np.repeat(np.arange(len(self.files)), [file["clips"] for file in self.files])

        # The samples of each clip, by subject.
        self.repeats: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        shown = (
            (subject, first[run["stimulus"]] + clip)
            for subject, content in enumerate(contents)
            for run in content["runs"]
            for clip in run["clips"]
        )
        for sample, (subject, clip) in enumerate(shown):
            self.repeats[clip][subject].append(sample)
        self.seen = np.array(sorted(self.repeats))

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
