# The study, and the functions that give Snakemake a stage's files and resources.

import gc
import re
import sys
import time
from functools import cache, wraps
from pathlib import Path

from snakemake.settings.types import RerunTrigger

from vcflow_core.config import check_repeats
from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.progress import show_log
from vcflow_core.wiring.continuation import Continuation
from vcflow_core.wiring.environment import (
    CACHE,
    note_forced,
    reuse_memory,
    use_this_python,
    warm_up,
)
from vcflow_core.wiring.estimates import Estimates
from vcflow_core.wiring.job import STAGES
from vcflow_core.wiring.pipeline import Order, Pipeline
from vcflow_core.wiring.safekeeping import check_origin, forget_dependants, keep_model, mark_origin
from vcflow_core.wiring.terminal import Terminal


def plainly(function):
    """Ends on bad input with its message alone, where Snakemake would add a traceback."""

    @wraps(function)
    def guarded(*arguments):
        try:
            return function(*arguments)
        except UserError as error:
            sys.exit(f"{FAILURE_MARK}{error}")

    return guarded


gc.set_threshold(100_000)  # planning makes millions of objects, and frees next to none
show_log("vcflow")
use_this_python()
reuse_memory()

TERMINAL = Terminal(workflow)
plainly(check_repeats)(
    workflow.config_settings.configfiles, workflow.config_settings.config_args or []
)
PIPELINE = plainly(Pipeline)(config)
plainly(check_origin)(PIPELINE.study.simulated)

# A missing model should fail at once, and bad runs before anything is trained.
PRIORITIES = {"fetch_weights": 2, "compare_runs": 1, "check_quality": 1, "prepare": 1}
REPORTED = (".html", ".png", "metrics.json", "summary.tsv", "{experiment}.tsv")

# Keys alone decide what reruns. Snakemake's own triggers rest on its records, which may be lost,
# and on timestamps, which a copy changes. So inputs are `ancient`, and a stale result gets the
# input NOW, which is newer than any output.
NOW = CACHE / "now"
if workflow.is_main_process:
    NOW.write_text(str(time.time()))


@cache
def settle_reruns():
    """The forced rules. For input functions, since `dag_settings` is only set after parsing."""
    options = workflow.dag_settings
    options.rerun_triggers = frozenset({RerunTrigger.MTIME})
    forced = ["*"] if options.forceall else list(map(str, options.forcerun))
    if workflow.is_main_process:
        note_forced(forced)
    return forced


def check_gpu(jobs):
    """Before any download. On a cluster, each job checks its own node."""
    if PIPELINE.settings.hardware.needs_gpu and any(job.stage.needs.gpu for job in jobs):
        from vcflow_core.support.gpu import require_gpu

        require_gpu()


def job_of(snakemake_job):
    return PIPELINE.job(STAGES[snakemake_job.rule.name], snakemake_job.wildcards)


def inputs_of(stage):
    def paths(wildcards):
        forced = settle_reruns()
        job = PIPELINE.job(stage, wildcards)
        read = [each.path for each in job.awaited()]
        if job.is_stale and Path(job.path).exists():
            return [*read, str(NOW)]
        return read if job.is_stale or forced else list(map(ancient, read))

    return plainly(paths)


def outputs_of(stage):
    def marked(pattern):
        if pattern.endswith(REPORTED):
            return report(
                pattern, category="{variant}{subject}" if "{subject}" in pattern else "Tables"
            )
        return directory(pattern[:-1]) if pattern.endswith("/") else pattern

    return {name: marked(pattern) for name, pattern in stage.outputs.items()}


def log_of(stage):
    wildcards = "".join(re.findall(r"-?\{\w+\}", stage.outputs["out"]))
    return f"logs/{stage.name}/{wildcards}{'all' if wildcards in ('', '{variant}') else ''}.log"


def resources_of(stage):
    def amount(name):
        return lambda wildcards, input, attempt: PIPELINE.resources(
            PIPELINE.job(stage, wildcards), attempt
        )[name]

    return {name: amount(name) for name in ("mem_mb", "runtime", "gpu")} | {"nodes": 1}


def order_of(stage):
    return lambda wildcards: Order(PIPELINE, PIPELINE.job(stage, wildcards))
