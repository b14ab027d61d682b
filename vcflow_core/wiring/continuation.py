"""Work that is longer than a cluster's time limit goes on in further jobs."""

from collections.abc import Mapping
from logging import LogRecord
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from vcflow_core.wiring.job import Job
from vcflow_core.wiring.pipeline import Pipeline


def timed_out(record: LogRecord) -> bool:
    """The SLURM executor puts a failed job's state into its message."""
    return "'TIMEOUT'" in str(getattr(record, "rule_msg", ""))


def last_saved(job: Job) -> float:
    """When it last finished a checkpoint or a batch; 0 for never."""
    out = Path(job.path)
    folder = out.with_name(f".{out.name}.resume")
    saved = [*folder.glob("*/state.pt"), *folder.glob("*/[0-9]*.npz")]
    return max((path.stat().st_mtime for path in saved), default=0)


class Continuation:
    """A filter on Snakemake's log, which hears of a failure before the scheduler does.

    A job that timed out after saving new work gets its attempt back. So it is submitted again for
    as long as it advances, with the same memory, and its retries are left for real failures.
    """

    def __init__(self, pipeline: Pipeline, jobs: Mapping[Any, Job]) -> None:
        self.timeouts = pipeline.timeouts
        self.jobs = {theirs.jobid: (theirs, ours) for theirs, ours in jobs.items()}
        self.saved = {job: last_saved(job) for job in jobs.values()}

    def filter(self, record: LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.JOB_ERROR and timed_out(record):
            theirs, ours = self.jobs[vars(record)["jobid"]]
            if (saved := last_saved(ours)) > self.saved[ours]:
                self.saved[ours] = saved
                self.timeouts[ours] += 1
                theirs.attempt -= 1
        return True
