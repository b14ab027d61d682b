"""Runs one job: `python -m vcflow_core.stages RULE`, with its arguments as JSON on stdin.

The first line holds all that decides the result. The second holds files and hardware.
"""

import gc
import inspect
import json
import os
import resource
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import validate_call

from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.progress import log, show_log

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
OUT_OF_MEMORY = (
    "the GPU ran out of memory. In training, set hardware.micro_batch to a few clips, which "
    "leaves the gradients as they are; in generation, lower hardware.generation_batch."
)


def limit_threads(processes: int) -> None:
    """Snakemake grants 8 threads on 2 cores if asked to, and torch then crawls."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = min(cores, int(os.environ.get("OMP_NUM_THREADS", cores)))
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(max(1, threads // processes))))


def peak_megabytes() -> float:
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in whose)
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


@cache
def stage(rule: str) -> Callable[..., None]:
    gc.disable()  # or it would search torch's and transformers' objects over and over as they load
    run: Callable[..., None] = validate_call(import_module(f"vcflow_core.stages.{rule}").run)
    gc.freeze()
    gc.enable()
    return run


def run_job(rule: str, job: dict[str, Any], files: dict[str, Any]) -> None:
    hardware = files.pop("hardware", {})
    processes = hardware.pop("processes", 1)
    limit_threads(processes)  # before numpy or torch loads
    parameters = inspect.signature(stage(rule)).parameters
    # To most stages, `code` and `identity` are only there to be compared with an earlier job's.
    unused = {"code", "identity"} - set(parameters)
    arguments = {name: value for name, value in job.items() if name not in unused}
    arguments |= files | hardware
    if "resume" not in parameters:
        return stage(rule)(**arguments)

    from vcflow_core.support.resume import resumable

    named = [
        path for each in files.values() for path in ([each] if isinstance(each, str) else each)
    ]
    inputs = {path: os.stat(path).st_mtime_ns for path in named if os.path.exists(path)}
    with resumable(Path(files["out"]), json.dumps([job, inputs], sort_keys=True)) as resume:
        arguments["resume"] = str(resume)
        if processes == 1:
            return stage(rule)(**arguments)
        (resume / "job.json").write_text(json.dumps(arguments))
        launcher = ["torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
        workers = ["--nproc-per-node", str(processes), "-m", "vcflow_core.stages", rule]
        command = [sys.executable, "-m", *launcher, *workers, str(resume / "job.json")]
        if subprocess.run(command, check=False).returncode:
            sys.exit(1)  # the worker that failed has said why


def main(rule: str, worker_arguments: str | None = None) -> int:
    show_log(rule)
    started = time.monotonic()
    try:
        if worker_arguments:
            stage(rule)(**json.loads(Path(worker_arguments).read_text()))
        else:
            run_job(rule, *map(json.loads, sys.stdin))
            log.info("done in %.1f s and %.0f MB", time.monotonic() - started, peak_megabytes())
        return 0
    except UserError as error:
        cause = str(error)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if cause.startswith("OutOfMemoryError"):
            cause = OUT_OF_MEMORY
        elif "No space left on device" in f"{cause} {error.__context__}":
            cause = "the disk is full. Free some space and run again; finished work is kept."
        else:
            traceback.print_exc()
    print(f"{FAILURE_MARK}{cause}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
