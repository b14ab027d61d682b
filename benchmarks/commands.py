"""Whole commands, which have no peer: help, a run with nothing to do, and the demo."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import cc2017_table
from benchmarks.measure import Bench, Row, in_turns, timed, workflow
from vcflow_core.support.files import read_json

CC2017 = ("--config", "runs=runs.tsv", "preset=paper")


def idle(bench: Bench) -> Iterator[Row]:
    """Empty files stand in for cc2017's outputs, and Snakemake records them as its own."""
    cc2017_table(bench.folder)
    listed = [
        line.partition("\t")[0]
        for line in workflow(bench.folder, "--summary", *CC2017).splitlines()
    ]
    for path in (bench.folder / name for name in listed if name.startswith(("work/", "results/"))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir() if path.suffix in ("", ".zarr") else path.touch()
    workflow(bench.folder, "--touch", "--forceall", *CC2017)

    command = [str(Path(sys.executable).with_name("vcflow")), "--help"]
    (nothing, helping), (said, _) = in_turns(
        3, lambda: workflow(bench.folder, *CC2017), lambda: subprocess.check_output(command)
    )
    assert "Nothing to be done" in said
    yield Row("a run with nothing to do, at cc2017's size", nothing)
    yield Row("`vcflow --help`", helping)


def demo(bench: Bench) -> Iterator[Row]:
    target = "results/sub1/metrics.json"
    workflow(bench.folder, target, "--until", "fetch_weights")
    seconds, _ = timed(workflow, bench.folder, target)
    found = read_json(bench.folder / target)["metrics"]["retrieval_top1"]["value"]
    yield Row(f"the demo, to a retrieval_top1 of {found:.3f}", seconds)
