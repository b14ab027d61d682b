"""Runs one job, and reports its cause if it fails."""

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
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import validate_call

from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.made import make_once, stamped
from vcflow_core.support.progress import log, mark_warnings, show_log
from vcflow_core.support.resume import resumable

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
OUT_OF_MEMORY = (
    "the GPU ran out of memory. In training, set hardware.micro_batch to a few clips, which "
    "leaves the gradients as they are; in generation, lower hardware.generation_batch."
)
DISK_FULL = ("No space left on device", "Disk quota exceeded")
Json = dict[str, Any]


def limit_threads(processes: int) -> int:
    """Snakemake grants 8 threads on 2 cores if asked to, and torch then crawls."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = min(cores, int(os.environ.get("OMP_NUM_THREADS", cores)))
    threads = max(1, threads // processes)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    # A thread that spins while it waits costs dearly beside any other busy process.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    return threads


def peak_megabytes() -> float:
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in whose)
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


@cache
def stage(module: str) -> Callable[..., None]:
    gc.disable()  # or it would search torch's and transformers' objects over and over as they load
    run: Callable[..., None] = validate_call(import_module(f"vcflow_core.stages.{module}").run)
    gc.freeze()
    gc.enable()
    return run


def run_job(job: Json) -> None:
    limit_threads(job["processes"])  # before numpy or torch loads
    if job["needs_gpu"]:
        import_module("vcflow_core.support.gpu").require_gpu()
    if job["stamp"]:
        with stamped(Path(job["stamp"]), job["key"], job["sources"]):
            stage(job["module"])(**job["arguments"], **job["outputs"])
    else:
        forced = {job["rule"], "*"} & set(os.environ.get("VCFLOW_FORCED", "").split())
        out = Path(job["outputs"]["out"])
        make_once(out, job["own_digest"], job["reads"], partial(_make, job), again=bool(forced))


def _make(job: Json, out: Path, recipe: str) -> None:
    run, arguments = stage(job["module"]), job["arguments"] | {"out": str(out)}
    if "resume" not in inspect.signature(run).parameters:
        return run(**arguments)
    with resumable(Path(job["outputs"]["out"]), recipe) as resume:
        arguments["resume"] = str(resume)
        processes = job["processes"]
        if job["divisible"]:
            processes = import_module("vcflow_core.support.hardware").cards()
            limit_threads(processes)
        if processes == 1:
            return run(**arguments)
        (resume / "job.json").write_text(json.dumps(job | {"arguments": arguments}))
        launcher = ["torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
        workers = ["--nproc-per-node", str(processes), "-m", "vcflow_core.stages", "work"]
        command = [sys.executable, "-m", *launcher, *workers, str(resume / "job.json")]
        if subprocess.run(command, check=False).returncode:
            sys.exit(1)  # the worker that failed has said why


def main(job: Json, is_worker: bool = False) -> int:
    """A worker is one of the processes that share a job."""
    show_log(job["rule"])
    log.addFilter(mark_warnings)
    started = time.monotonic()
    try:
        if is_worker:
            stage(job["module"])(**job["arguments"])
        else:
            run_job(job)
            log.info("done in %.1f s and %.0f MB", time.monotonic() - started, peak_megabytes())
        return 0
    except UserError as error:
        cause = str(error)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if cause.startswith("OutOfMemoryError"):
            cause = OUT_OF_MEMORY
        elif any(sign in f"{cause} {error.__context__}" for sign in DISK_FULL):
            cause = "the disk is full. Free some space and run again; finished work is kept."
        else:
            traceback.print_exc()
    print(f"{FAILURE_MARK}{cause}", file=sys.stderr)
    return 1
