# The settings, the runs, and how a rule finds its inputs and hands its job to the package.

import re
import sys
import time
from functools import wraps
from pathlib import Path

from vcflow_core.config import SHARED, load_variants
from vcflow_core.datasets.run import Scan, Showing
from vcflow_core.support.digests import as_json, digest, identity
from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.progress import show_log
from vcflow_core.wiring.fingerprint import fingerprint
from vcflow_core.wiring.jobs import failures, reuse_memory, use_this_python
from vcflow_core.wiring.keys import own_settings, stage_keys
from vcflow_core.wiring.models import local_weights, model_key, models_named, pretrained_models
from vcflow_core.wiring.resources import hardware_of, request
from vcflow_core.wiring.study import Study, files_of


def plainly(function):
    """Ends on bad input with its message alone, where Snakemake would add a traceback."""

    @wraps(function)
    def guarded(*arguments):
        try:
            return function(*arguments)
        except UserError as error:
            sys.exit(f"{FAILURE_MARK}{error}")

    return guarded


show_log("vcflow")
use_this_python()
reuse_memory()

STARTED = time.time()
VARIANTS = plainly(load_variants)(config)  # the main settings have the name ""
STUDY = plainly(Study)(VARIANTS)
KEYS = {name: stage_keys(each, bool(STUDY.subjects("pretrain"))) for name, each in VARIANTS.items()}
# Variants that share a key agree on all that it stands for, so the first can speak for them.
VARIANT_OF_KEY = {key: name for name in reversed(KEYS) for key in KEYS[name].values()}

STAGE = (
    "printf '%s\\n' {params.job:q} {params.files:q}"
    ' | PYTHONPATH="$VCFLOW_PACKAGE${{PYTHONPATH:+:$PYTHONPATH}}"'
    " python -P -m vcflow_core.stages {params.stage} 2>&1 | tee {log:q} >&2"
)
LIGHT, TORCH = "../../envs/light.yaml", "../../envs/torch.yaml"
# Snakemake caps this at --cores. Two torch jobs at once would crawl, or share a GPU.
ALL_CORES = 4096


wildcard_constraints:
    subject="(?!variants/)[^/]+",
    split="train|test|pretrain",
    stimulus="[^/]+",
    people="[0-9a-f]+",
    key="[0-9a-f]+",
    part="[0-9]+",
    model="[^/]+",
    variant="(variants/[^/]+/)?",


def variant_of(wildcards):
    if "key" in wildcards.keys():
        return VARIANT_OF_KEY[wildcards.key]
    name = wildcards.get("variant", "").removeprefix("variants/").rstrip("/")
    if name not in VARIANTS:
        raise UserError(f"no variant {name!r}. Choose from {', '.join(filter(None, VARIANTS))}.")
    return name


def settings_of(wildcards):
    return VARIANTS[variant_of(wildcards)]


def made_by(rule, name="out", **choices):
    """Input: the output of an earlier rule, under the same settings.

    Wildcards keep their values unless chosen here; a function of them may choose several.
    """

    def paths(wildcards):
        chosen = {wildcard: c(wildcards) if callable(c) else c for wildcard, c in choices.items()}
        values = {**wildcards, "key": KEYS[variant_of(wildcards)].get(rule), **chosen}
        found = expand(str(getattr(rules, rule).output[name]), **values)
        return found if any(isinstance(c, list) for c in chosen.values()) else found[0]

    return plainly(paths)


def weights(rule):
    """Input: the pretrained models that a rule's settings name.

    No input here is `ancient`: when the job behind one reruns, Snakemake stops checking the
    settings of everything after it.
    """

    def paths(wildcards):
        settings = settings_of(wildcards)
        models = models_named(settings, as_json(own_settings(rule, settings)))
        return expand(rules.fetch_weights.output.out, model=list(map(model_key, models)))

    return plainly(paths)


def job(rule, more=lambda wildcards: {}):
    """Params: `job` is all that decides the result besides the inputs, and Snakemake watches it."""

    def describe(wildcards):
        settings = settings_of(wildcards)
        own = own_settings(rule, settings)
        code = fingerprint(f"vcflow_core.stages.{rule}")
        weights = identity(local_weights(models_named(settings, as_json(own))))
        return as_json({"code": [code, weights], **own, **more(wildcards)})

    def files(wildcards, input, output):
        """The named inputs and outputs. Unnamed inputs only have to be there."""
        named = {name: path for name, path in [*input.items(), *output.items()] if path}
        return as_json({**named, "hardware": hardware_of(rule, VARIANTS[""])})

    return {"stage": rule, "job": plainly(describe), "files": files}


def needs(rule, reads=lambda wildcards: []):
    """Resources, for a cluster. `reads` gives the user's files, which are no inputs."""

    def amount(name):
        def estimate(wildcards, input, attempt):
            size = megabytes([*input, *reads(wildcards)])
            return request(rule, settings_of(wildcards), size, attempt)[name]

        return estimate

    return {name: amount(name) for name in ("mem_mb", "runtime", "gpu")} | {"nodes": 1}


def megabytes(paths):
    """Snakemake's own `size_mb` does not look inside folders, and stores are folders."""
    every = (file for path in map(Path, paths) for file in (path, *path.rglob("*")))
    return sum(file.stat().st_size for file in every if file.is_file()) / 1e6
