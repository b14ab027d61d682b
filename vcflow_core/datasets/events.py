"""Which clips of a stimulus were on screen when."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vcflow_core.datasets.catalogue import catalogue
from vcflow_core.datasets.run import Run
from vcflow_core.errors import UserError
from vcflow_core.stimuli.media import SOUNDS, is_image
from vcflow_core.stimuli.video import ROUNDING_SECONDS, TooShortError, clip_spans, extent
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.excluded import Excluded
from vcflow_core.support.tables import EMPTY, Column, number, read_table

NAME_COLUMNS = ("stim_file", "stimulus_name")  # BIDS's, then that of GOD and DIR
TIME_COLUMNS = ("onset", "duration", "film_start", "film_stop")
# In GOD and DIR: rest, and the image shown twice running for the one-back task.
NOT_A_TRIAL = ("rest", "2")
JITTER_SECONDS = 0.1  # logged durations are a frame or two off
ENOUGH_OF_A_CLIP = 0.75  # the share of a video's last clip that a trial must have shown
NEARLY_WHOLE = 0.9  # the share of a film from which showing it again is a repeat


@dataclass(frozen=True)
class Presentations:
    """The n showings of a clip in one run."""

    files: list[Path]  # (n,), the video or image
    numbers: np.ndarray  # (n,), which of its clips, from 0
    times: np.ndarray  # (n, 2), its start and end in seconds after the scan began
    excluded: list[Excluded]
    rows: np.ndarray  # (n,), its data row in the events file, from 0: which map, in a betas run
    row_count: int  # all data rows, those that show nothing too

    @property
    def clips(self) -> set[tuple[Path, int]]:
        return set(zip(self.files, self.numbers.tolist(), strict=True))


@dataclass(frozen=True)
class Event:
    """A row of an events file that names a file. Times are in seconds."""

    line: int
    row: int
    name: str
    onset: float | None = None  # when `film_start` was on screen
    duration: float | None = None
    film_start: float | None = None
    film_stop: float | None = None


class UnusableError(UserError):
    """An event that is left out, at the cost of some showings of clips."""

    def __init__(self, reason: str, clips: int = 1) -> None:
        super().__init__(reason)
        self.clips = clips


def read_events(
    path: Path, stimulus_column: str | None = None, betas: bool = False
) -> tuple[list[Event], int]:
    """The events that name a file, and the number of all rows."""
    columns = (stimulus_column.lower(),) if stimulus_column else NAME_COLUMNS
    required: list[Column] = [columns] if betas else ["onset", "duration"]
    rows = read_table(path, required, empty=(*EMPTY, "na", "#n/a"))
    events = []
    for index, (line, row) in enumerate(rows.items()):
        if name := _name(row, columns):
            with _at(path, line):
                events.append(Event(line, index, name, **_times(row, betas)))
    if all(event.name.lower().endswith(SOUNDS) for event in events):
        raise UserError(
            f"{path}: no event names an image or a video under `{columns[0]}`. Name the column "
            "that does with --stimulus-column, or as `stimulus_column` in the run table."
        )
    return events, len(rows)


def _times(row: dict[str, str], betas: bool) -> dict[str, float]:
    times = {column: number(row[column]) for column in TIME_COLUMNS if column in row}
    if not betas:
        return times
    # A map is paired by its row, so it needs neither an onset nor a duration.
    return {"onset": 0} | {
        column: value
        for column, value in times.items()
        if math.isfinite(value) or column not in ("onset", "duration")
    }


def _name(row: dict[str, str], columns: Sequence[str]) -> str | None:
    column = next((column for column in columns if column in row), None)
    kind = row.get("event_type", "").lower() if column == "stimulus_name" else ""
    if column is None or kind in NOT_A_TRIAL or kind.startswith("-"):
        return None
    return row[column]


@contextmanager
def _at(events: Path | None, line: int) -> Iterator[None]:
    """Put an event's place before the message of an error."""
    try:
        yield
    except UserError as error:
        where = f"{events}, line {line}: " if events else ""
        raise UserError(f"{where}{str(error).rstrip('.')}.") from None


def presentations(run: Run) -> Presentations:
    """Only the files that the run shows are opened."""
    events, row_count = _events(run)
    files: list[Path] = []
    rows: list[int] = []
    numbers, times, excluded = [], [], []
    for event in events:
        with _at(run.events, event.line):
            try:
                file, clips, spans = _showing(run, event)
            except UnusableError as error:
                excluded.append(Excluded("event", f"line {event.line}", str(error), error.clips))
                continue
        files += [file] * len(clips)
        rows += [event.row] * len(clips)
        numbers.append(clips)
        times.append(run.onset + (event.onset or 0) + spans)
    if not files:
        worst = max(excluded, key=lambda left_out: left_out.clips)
        where = f"{run.events}: no event can be used. In {worst.which}, " if run.events else ""
        raise UserError(f"{where}{worst.reason}. Correct that, or leave the run out.")
    _refuse_blocks(run, events)
    return Presentations(
        files, np.concatenate(numbers), np.concatenate(times), excluded, np.array(rows), row_count
    )


def _events(run: Run) -> tuple[list[Event], int]:
    if not run.events:
        return [Event(0, 0, run.stimulus.name, onset=0)], 1
    return read_events(run.events, run.stimulus_column, run.betas)


def _showing(run: Run, event: Event) -> tuple[Path, np.ndarray, np.ndarray]:
    """The file, the numbers (n,) of the clips shown, and their times (n, 2) after the onset."""
    if event.name.lower() == "nan":
        raise UnusableError("its file's name is NaN", clips=0)
    if fault := _timing_fault(event):
        raise UnusableError(fault, _clips_lost(run, event))
    file = catalogue(run.stimulus).find(event.name)
    if file is None:
        raise UnusableError(f"{event.name} is neither an image nor a video", clips=0)
    if not is_image(file):
        return file, *_video_clips(file, run, event)
    if not event.duration and not run.betas:
        raise UnusableError(f"the image {file.name} needs an event with a duration")
    return file, np.array([0]), np.array([[0, event.duration or CLIP_SECONDS]])


def _timing_fault(event: Event) -> str | None:
    if event.onset is None:
        return f"{event.name} has no onset"
    for column in TIME_COLUMNS:
        value = getattr(event, column) or 0
        if not math.isfinite(value) or (value < 0 and column != "onset"):
            return f"the {column} of {event.name} is {value:g}"
    return None


def _clips_lost(run: Run, event: Event) -> int:
    """For an event with faulty times. It may never have been shown, so its file may be absent."""
    with suppress(UserError):
        file = catalogue(run.stimulus).find(event.name)
        if file is None:
            return 0
        if not is_image(file):
            return len(_video_clips(file, run, event)[0])
    return 1


def _part(file: Path, run: Run, event: Event) -> tuple[float, float]:
    """From `film_start` to `film_stop`, in the video's own seconds. An event's values lead."""
    length, _ = extent(file)
    start = next(at for at in (event.film_start, run.film_start, 0) if at is not None)
    stop = next(at for at in (event.film_stop, run.film_stop, length) if at is not None)
    if not start < min(stop, length) or stop > length + CLIP_SECONDS:
        raise UserError(
            f"{file.name} lasts {length:g} s, so it has no part from {start:g} to {stop:g} s. "
            "Give `film_start` and `film_stop` in the video's own seconds."
        )
    return start, min(stop, length)


def _video_clips(file: Path, run: Run, event: Event) -> tuple[np.ndarray, np.ndarray]:
    try:
        spans = clip_spans(file)
    except TooShortError:
        raise UnusableError(f"{file.name}: lasts {extent(file)[0]:.2f} s, under one clip") from None
    start, stop = _part(file, run, event)
    first, last = spans.T
    inside = (first >= start - ROUNDING_SECONDS) & (last <= stop + ROUNDING_SECONDS)
    seconds = min(stop - start, event.duration or math.inf)
    slack = np.full(len(spans), JITTER_SECONDS)
    slack[-1] = (1 - ENOUGH_OF_A_CLIP) * (last[-1] - first[-1])
    clips = np.flatnonzero(inside & (last - slack <= start + seconds))
    if not len(clips):
        raise UnusableError(f"{file.name} is shown for {seconds:.2f} s, which is no whole clip")
    if len(spans) == 1:
        return clips, np.array([[0, seconds]])
    return clips, spans[clips] - start


def _blocks(run: Run, events: Sequence[Event]) -> Iterator[tuple[Path, Event, float]]:
    """The events that end a clip or more before their film does, with the share that they show."""
    for event in events:
        if not event.duration or not event.duration + JITTER_SECONDS >= CLIP_SECONDS:
            continue
        with suppress(UserError):  # `presentations` refuses such an event, or leaves it out
            file = catalogue(run.stimulus).find(event.name)
            if file and not is_image(file):
                start, stop = _part(file, run, event)
                if stop - start - event.duration + JITTER_SECONDS >= CLIP_SECONDS:
                    yield file, event, event.duration / (stop - start)


def _refuse_blocks(run: Run, events: Sequence[Event]) -> None:
    """A later block of a film may restart it or go on with it: only its `film_start` can say."""
    least: dict[Path, float] = {}
    for file, event, share in _blocks(run, sorted(events, key=lambda event: event.onset or 0)):
        if file in least and event.film_start is None and min(least[file], share) < NEARLY_WHOLE:
            raise UserError(
                f"{run.events}, line {event.line}: {file.name} is shown in blocks, and this one "
                "may restart it or go on with it. Add a `film_start` column to the events, with "
                "the second of the film at which each block begins."
            )
        least[file] = min(least.get(file, 1), share)


def films_across_runs(runs: Sequence[Run]) -> Iterator[str]:
    """A problem for each film that a person saw in parts, run after run, with no `film_start`."""
    earlier: dict[tuple[str, Path], list[tuple[Run, float]]] = defaultdict(list)
    for run in (run for run in runs if run.events and run.film_start is None):
        for file, event, share in _blocks(run, _events(run)[0]):
            if event.film_start is not None:
                continue
            for other, its_share in earlier[run.subject, file]:
                if other.bold != run.bold and (share + its_share) * NEARLY_WHOLE <= 1:
                    yield (
                        f"{run.origin}: this run and that in {other.origin} each show part of "
                        f"{file.name}. Give each its `film_start`, which is 0 if it restarts."
                    )
                    break
            earlier[run.subject, file].append((run, share))
