"""Which clips of a stimulus were on screen when."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from vcflow_core.datasets.run import Run
from vcflow_core.errors import UserError
from vcflow_core.stimuli.media import is_image, media_files
from vcflow_core.stimuli.video import clip_count
from vcflow_core.support.clips import CLIP_SECONDS, clip_times
from vcflow_core.support.excluded import Excluded
from vcflow_core.support.tables import number, read_table

NAME_COLUMNS = ("stim_file", "stimulus_name")  # BIDS's, then that of GOD and DIR
# In GOD and DIR: rest, and the image shown twice running for the one-back task.
NOT_A_TRIAL = ("rest", "2")


@dataclass(frozen=True)
class Presentations:
    """The n showings of a clip in one run."""

    files: list[Path]  # (n,), the video or image
    numbers: np.ndarray  # (n,), which of its 2 s clips, from 0
    times: np.ndarray  # (n, 2), its start and end in seconds after the scan began
    excluded: list[Excluded]


class Catalogue:
    """The files of a stimulus, by the names that events give them."""

    def __init__(self, stimulus: Path) -> None:
        self.stimulus, self.files = stimulus, media_files(stimulus)
        self.by_stem = defaultdict(list)
        for index, file in enumerate(self.files):
            self.by_stem[file.stem.lower()].append(index)

    def find(self, name: str) -> Path:
        """The file that an event names, with or without its folders and its extension."""
        wanted = PurePosixPath(name.replace("\\", "/").lower())
        found = self.by_stem.get(wanted.name) or self.by_stem.get(wanted.stem, [])
        if len(found) > 1:
            found = [
                i for i in found if PurePosixPath(str(self.files[i]).lower()).match(str(wanted))
            ] or found
        if len(found) != 1:
            fault = f"has {len(found)} files named" if found else "has no file named"
            raise UserError(f"{self.stimulus} {fault} {name!r}. It must hold exactly one")
        return self.files[found[0]]


catalogue = cache(Catalogue)


def read_events(path: Path) -> dict[int, tuple[float, float | None, str]]:
    """Onset, duration and file name of each event that shows something, by line."""
    events = {}
    for line, row in read_table(path, ["onset", "duration"]).items():
        name = next((row[column] for column in NAME_COLUMNS if column in row), None)
        kind = "" if "stim_file" in row else row.get("event_type", "").lower()
        if name and kind not in NOT_A_TRIAL and not kind.startswith("-"):
            try:
                lasts = number(row["duration"]) if "duration" in row else None
                events[line] = number(row.get("onset", "")), lasts, name
            except UserError as error:
                raise UserError(f"{path}, line {line}: {error}.") from None
    if not events:
        raise UserError(f"{path}: no event names a file. Add a `stim_file` column.")
    return events


def presentations(run: Run) -> Presentations:
    """Only the files that the run shows are opened."""
    events = read_events(run.events) if run.events else {0: (0.0, None, run.stimulus.name)}
    files, numbers, times = [], [], []
    for line, (onset, lasts, name) in events.items():
        try:
            file = catalogue(run.stimulus).find(name)
            spans = _spans(file, clip_count(file), lasts)
        except UserError as error:
            where = f"{run.events}, line {line}" if run.events else run.stimulus
            raise UserError(f"{where}: {str(error).rstrip('.')}.") from None
        files += [file] * len(spans)
        numbers.append(np.arange(len(spans)))
        times.append(run.onset + onset + spans)
    return Presentations(files, np.concatenate(numbers), np.concatenate(times), [])


def _spans(file: Path, clips: int, lasts: float | None) -> np.ndarray:
    if is_image(file):
        if not lasts or not 0 < lasts < np.inf:
            raise UserError(f"the image {file.name} needs an event with a duration. Add it")
        return np.array([[0, lasts]])
    if lasts:  # the video may have been stopped early; logged durations are a frame or two off
        clips = min(clips, int((lasts + 0.1) // CLIP_SECONDS))
    if clips < 1:
        raise UserError(f"{file.name} is shown for less than {CLIP_SECONDS} s. Leave it out")
    return clip_times(clips)
