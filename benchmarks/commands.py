"""Whole commands: help, and a run with nothing to do."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.inputs import cc2017_table
from benchmarks.measure import Bench, Row, in_turns, workflow
from vcflow_core.support.made import stamped
from vcflow_core.wiring.job import Job
from vcflow_core.wiring.pipeline import Pipeline
from vcflow_core.wiring.table import results

CC2017 = ("--config", "runs=runs.tsv", "preset=paper")


def _stand_in(job: Job) -> None:
    assert job.stamp
    for name, path in job.outputs.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).mkdir() if job.stage.outputs[name].endswith("/") else Path(path).write_text("{}")
    with stamped(job.stamp, job.key, []):
        pass


def idle(bench: Bench) -> Iterator[Row]:
    """Empty files stand in for cc2017's results."""
    cc2017_table(bench.folder)
    with chdir(bench.folder):
        pipeline = Pipeline({"runs": "runs.tsv", "preset": "paper"})
        for job in [*pipeline.every_result(), results.summarise(pipeline.plans[""])]:
            _stand_in(job)

    command = [str(Path(sys.executable).with_name("vcflow")), "--help"]
    (nothing, helping), (said, _) = in_turns(
        3, lambda: workflow(bench.folder, *CC2017), lambda: subprocess.check_output(command)
    )
    assert "Nothing to be done" in said
    yield Row("a run with nothing to do, at cc2017's size", nothing)
    yield Row("`vcflow --help`", helping)
