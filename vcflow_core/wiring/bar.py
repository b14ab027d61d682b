"""How far a run has come, by expected time: a bar on a terminal, and a few lines anywhere else."""

import atexit
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from vcflow_core.wiring.estimates import duration

NEARLY = 0.95  # the most of a job that counts as done while it runs
TRUST = 0.1  # after this share of the run, its pace so far weighs as much as the estimate
LONG_SECONDS = 300  # a job that is expected to take longer is asked how far it is
LINE_SHARE = 0.02  # of the run, for a stage to get a line of its own in a pipe
SECONDS_BETWEEN_LINES = 600  # at most, in a pipe
REPORTED = re.compile(r"epoch (\d+)/(\d+):|: \D+ (\d+)%, about")


@dataclass
class Step:
    """One job."""

    stage: str
    seconds: float  # expected
    log: Path
    started: float | None = None  # None unless it is running
    finished: bool = False

    def text(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def seconds_done(self, now: float, pace: float) -> float:
        if self.started is None:
            return self.seconds * self.finished
        share = (now - self.started) / pace / self.seconds
        if self.seconds > LONG_SECONDS and (reports := REPORTED.findall(self.text())):
            epoch, epochs, percent = reports[-1]
            share = int(percent) / 100 if percent else int(epoch) / int(epochs)
        return self.seconds * min(share, NEARLY)


class Bar:
    def __init__(self, steps: list[Step], console: Console) -> None:
        self.steps, self.console = steps, console
        self.total = sum(step.seconds for step in steps)
        self.unannounced: Counter[str] = Counter()  # seconds, by stage
        for step in steps:
            self.unannounced[step.stage] += step.seconds  # type: ignore[assignment]
        self.started = self.said = time.monotonic()
        self.done, self.pace = 0.0, 1.0  # expected seconds, and real ones for each of those
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        self.live = Progress(*columns, console=console, transient=True, auto_refresh=False)
        self.task = self.live.add_task("", total=self.total)
        self.stopped = threading.Event()

    def start(self) -> None:
        if self.console.is_interactive:
            self.live.start()
        atexit.register(self.stop)  # gives the cursor back, however the run ends
        threading.Thread(target=self._tick, daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        if self.console.is_interactive:
            self.live.stop()

    def begin(self, step: Step) -> None:
        step.started = time.monotonic()
        self.show(line=self.unannounced.pop(step.stage, 0) > LINE_SHARE * self.total)

    def advance(self, now: float) -> float:
        """The seconds left, at the pace so far."""
        self.done = max(self.done, sum(step.seconds_done(now, self.pace) for step in self.steps))
        prior = TRUST * self.total
        self.pace = (now - self.started + prior) / (self.done + prior)
        return (self.total - self.done) * self.pace

    def show(self, line: bool) -> None:
        now = time.monotonic()
        running = dict.fromkeys(step.stage for step in self.steps if step.started is not None)
        state = f"about {duration(self.advance(now))} left: {', '.join(running)}"
        if self.console.is_interactive:
            self.live.update(self.task, completed=self.done, description=state, refresh=True)
        elif line:
            self.console.out(f"{self.done / self.total:4.0%}, {state}")
            self.said = now

    def _tick(self) -> None:
        while not self.stopped.wait(1):
            self.show(line=time.monotonic() - self.said > SECONDS_BETWEEN_LINES)
