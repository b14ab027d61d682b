"""Runs one job: `python -m vcflow_core.stages RULE`, with its arguments as JSON on stdin."""

import json
import os
import sys
import traceback
from importlib import import_module

from pydantic import validate_call

from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.progress import show_log

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def limit_threads() -> None:
    """Snakemake grants 8 threads on 2 cores if asked to, and torch then crawls."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = min(cores, int(os.environ.get("OMP_NUM_THREADS", cores)))
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


def main(rule: str) -> int:
    limit_threads()
    show_log(rule)
    arguments = {}
    for line in sys.stdin:
        arguments.update(json.loads(line))
    for name in ("code", "identity"):  # these are there for Snakemake to watch
        arguments.pop(name, None)
    try:
        validate_call(import_module(f"vcflow_core.stages.{rule}").run)(**arguments)
    except UserError as error:
        print(f"{FAILURE_MARK}{error}", file=sys.stderr)
    except Exception as error:
        if not isinstance(error, OSError):  # such as a full disk, where ours is not at fault
            traceback.print_exc()
        print(f"{FAILURE_MARK}{type(error).__name__}: {error}", file=sys.stderr)
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
