"""What a run shows in place of Snakemake's own output, which stays in .snakemake/log."""

import re
import time
from collections.abc import Mapping
from logging import INFO, Handler, LogRecord
from pathlib import Path
from typing import Any

from rich.console import Console
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from vcflow_core.errors import FAILURE_MARK
from vcflow_core.support.progress import WARNING_MARK
from vcflow_core.wiring.bar import Bar, Step
from vcflow_core.wiring.continuation import timed_out
from vcflow_core.wiring.ending import ending
from vcflow_core.wiring.estimates import Estimates, duration
from vcflow_core.wiring.job import Job

# Of Snakemake's notes, only these are shown. Its warnings and errors are, but for those that
# repeat that a job failed.
NOTES = ("Nothing to be done", "Creating conda", "Terminating", "Will exit after")
ECHOES = ("CalledProcessError", "Exiting because a job", "At least one job did not complete")
WARNINGS = re.compile(rf"^\w+: ({WARNING_MARK}.*)", re.MULTILINE)


class Terminal:
    """A filter on the handler that writes Snakemake's log to the terminal."""

    def __init__(self, workflow: Any) -> None:
        self.workflow, flags = workflow, workflow.output_settings
        handlers = [each for each in logger.handlers if each.name == "DefaultStreamHandler"]
        own = flags.verbose or flags.printshellcmds or flags.debug_dag or flags.quiet
        self.calm = bool(handlers and workflow.is_main_process and not (own or flags.dryrun))
        self.console = Console(stderr=not flags.stdout, highlight=False, no_color=flags.nocolor)
        self.executing = False  # as opposed to --lint, --summary and the like
        self.steps: dict[int, Step] = {}  # by Snakemake's job id
        self.failed: dict[int, str] = {}  # the executor's message
        self.said: set[str] = set()
        if self.calm:
            self.handler: Handler = handlers[0]
            self.handler.addFilter(self)

    def start(self, jobs: Mapping[Any, Job], estimates: Estimates) -> None:
        for theirs, ours in jobs.items():
            seconds = estimates.cost(ours).seconds
            self.steps[theirs.jobid] = Step(ours.stage.name, seconds, Path(theirs.log[0]))
        self.bar = Bar(list(self.steps.values()), self.console)
        if self.calm and self.steps:
            self.console.out(
                f"Jobs to run: {len(jobs)}, in about {duration(self.bar.total)}. "
                "Their output goes to logs/; --verbose shows it, and Snakemake's."
            )
            self.bar.start()

    def filter(self, record: LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.WORKFLOW_STARTED:
            self.executing = not self.workflow.execution_settings.no_hooks
        if not self.executing:
            return True
        number = vars(record).get("jobid", vars(record).get("job_id"))
        if number in self.steps:
            self._follow(number, event, record)
        elif _is_news(record):
            self.console.out(self.handler.format(record))
        return False

    def _follow(self, number: int, event: LogEvent | None, record: LogRecord) -> None:
        step = self.steps[number]
        if event == LogEvent.JOB_INFO:
            self.failed.pop(number, None)
            self.bar.begin(step)
        elif step.started is not None:  # Snakemake reports a failure again at the end
            step.started, step.finished = None, event == LogEvent.JOB_FINISHED
            for warning in WARNINGS.findall(step.text()):
                self._once(warning)
            if not step.finished:
                self.failed[number] = vars(record).get("rule_msg") or ""
                what = "reached its time limit" if timed_out(record) else "failed"
                self._once(f"{step.stage} {what}.")

    def _once(self, line: str) -> None:
        if line not in self.said:
            self.said.add(line)
            self.console.out(line)

    def succeed(self, dag: Any) -> None:
        self.bar.stop()
        if self.calm:
            made = [Path(path) for job in dag.jobs for path in job.output]
            asked = [Path(path) for job in dag.targetjobs for path in job.output[:1] or job.input]
            self.console.out(f"Done in {duration(time.monotonic() - self.bar.started)}.")
            self.console.out(*ending(made, asked), sep="\n")

    def fail(self) -> None:
        """Ends with each cause, once."""
        self.bar.stop()
        causes: dict[str, Path] = {}
        for number, step in self.steps.items():
            if number in self.failed or (not self.calm and self._has_run(step)):
                causes.setdefault(_cause(step, self.failed.get(number)), step.log)
        for cause, log in causes.items():
            if cause:
                self.console.out(f"\n{FAILURE_MARK}{cause}\n  (from {log})")

    def _has_run(self, step: Step) -> bool:
        started = self.workflow.start_time.timestamp()
        return step.log.exists() and step.log.stat().st_mtime >= started


def _is_news(record: LogRecord) -> bool:
    message = record.getMessage()
    if record.levelno <= INFO:
        return message.startswith(NOTES)
    return not any(echo in message for echo in ECHOES)


def _cause(step: Step, message: str | None) -> str:
    """What the job's log gives, or else the executor's `message`, if it is known to have failed."""
    _, found, cause = f"\n{step.text()}".partition(f"\n{FAILURE_MARK}")
    if found or message is None:
        return cause.strip()
    guess = "It was interrupted, or killed for lack of memory. Run again; finished work is kept."
    return f"{step.stage} stopped without giving a cause. {message.strip() or guess}"
