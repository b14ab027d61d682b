"""How much data a job meets, known before any job has run."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vcflow_core.datasets.viewings import Viewing
from vcflow_core.stimuli.media import is_image
from vcflow_core.wiring.job import Job, leaves
from vcflow_core.wiring.study import Study

Showings = Counter[tuple[str, int]]  # by a clip's file id and number


def showings(viewings: Iterable[Viewing]) -> Showings:
    found: Showings = Counter()
    for viewing in viewings:
        named = _named(viewing.run.events)
        for file in viewing.shown:
            times = max(1, named[file.path.stem]) if len(file.numbers) == 1 else 1
            found.update({(file.id, number): times for number in file.numbers})
    return found


@cache
def _named(events: Path | None) -> Counter[str]:
    """How often an events table names each file. The demo's is not written yet."""
    text = events.read_text(errors="replace") if events and events.exists() else ""
    cells = (cell for line in text.splitlines() for cell in line.split("\t"))
    return Counter(cell.rpartition("/")[2].rsplit(".", 1)[0] for cell in cells)


def _inputs(job: Job, stage: str) -> list[Job]:
    """The job itself if it is of this stage, or else those of its inputs that are."""
    jobs = [job] if job.stage.name == stage else [each.job for each in leaves(job.task.inputs)]
    return [each for each in dict.fromkeys(jobs) if each.stage.name == stage]


@cache
def _prepared(job: Job) -> Showings:
    return showings(job.task.extras["viewings"])


def samples(job: Job) -> int:
    """The responses that it reads."""
    return sum(_prepared(each).total() for each in _inputs(job, "prepare"))


def runs(job: Job) -> int:
    return sum(len(each.task.extras["viewings"]) for each in _inputs(job, "prepare"))


def epoch(job: Job) -> int:
    """Samples in a pass of training, as `Cohort.draws` chooses them."""
    viewers: Showings = Counter()
    most: Showings = Counter()
    for seen in map(_prepared, _inputs(job, "prepare")):
        viewers.update(seen.keys())
        most |= seen
    limit = job.task.settings["schedule"].showings or sys.maxsize
    return sum(
        min(people, limit) * min(most[clip], max(1, limit // people))
        for clip, people in viewers.items()
    )


def tested(job: Job) -> int:
    """The test clips of the person whom it predicts, or whose predictions it reads."""
    for name in ("test", "predictions"):
        for each in leaves(job.task.inputs.get(name)):
            return (
                len(_prepared(each.job)) if each.job.stage.name == "prepare" else tested(each.job)
            )
    return 0


class Stimuli:
    """The clips of the stimuli that a job cuts or reads."""

    def __init__(self, study: Study) -> None:
        self.lengths: Counter[str] = Counter()
        for viewings in study.viewings.values():
            for file in (file for viewing in viewings for file in viewing.shown):
                self.lengths[file.id] = max(self.lengths[file.id], max(file.numbers) + 1)

    def _length(self, file: str) -> int:
        """A library's files have not been opened, and count as one clip each."""
        return self.lengths[file] or 1

    def clips(self, job: Job) -> int:
        cut = _inputs(job, "cut_clips")
        return sum(self._length(file) for each in cut for file in each.task.settings["ids"])

    def pictures(self, job: Job) -> int:
        """The frames that differ: a still image passes through a model once."""
        return sum(
            1 if is_image(path) else self._length(file) * each.task.settings["frames"].count
            for each in _inputs(job, "cut_clips")
            for file, path in zip(each.task.settings["ids"], each.task.extras["paths"], strict=True)
        )
