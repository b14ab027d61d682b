"""The settings, the runs, and the functions that the rules find their files and arguments with."""

import sys
import time
from functools import wraps
from pathlib import Path

from vcflow_core.config import load_settings
from vcflow_core.datasets.run import Scan, Showing
from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.wiring.fingerprint import fingerprint
from vcflow_core.wiring.jobs import failures, use_this_python
from vcflow_core.wiring.keys import as_json, digest, own_settings, stage_keys
from vcflow_core.wiring.models import pretrained_models
from vcflow_core.wiring.study import Study


def plainly(function):
    """Ends on bad input with its message alone, where Snakemake would add a traceback."""

    @wraps(function)
    def guarded(*arguments):
        try:
            return function(*arguments)
        except UserError as error:
            sys.exit(f"{FAILURE_MARK}{error}")

    return guarded


STARTED = time.time()
SETTINGS = plainly(load_settings)(config)
STUDY = plainly(Study)(SETTINGS)
VARIANTS = {"": SETTINGS}
KEYS = {name: stage_keys(each, bool(STUDY.subjects("pretrain"))) for name, each in VARIANTS.items()}
VARIANT_OF_KEY = {key: name for name, keys in KEYS.items() for key in keys.values()}
PRETRAINERS = {
    digest(people): people
    for people in (STUDY.others(run.subject, "pretrain") for run in STUDY.runs)
}

# Every job is one stage of the package. `job` holds its settings, which Snakemake watches.
STAGE = "printf '%s\\n' {params.job:q} {params.files:q} | python -P -m vcflow_core.stages {rule} 2>&1 | tee {log:q} >&2"
ENVIRONMENT = "../../envs/vcflow.yaml"
WEIGHTS = ancient("work/weights.json")  # wanted first, but a new model reruns only its users
# Two torch jobs at once crawl, so each takes every core.
ALL_CORES = 4096  # Snakemake caps it at --cores

use_this_python()


wildcard_constraints:
    subject="(?!variants/)[^/]+",
    split="train|test|pretrain",
    stimulus="[^/]+",
    people="[0-9a-f]+",
    key="[0-9a-f]+",
    variant="(variants/[^/]+/)?",


def variant_of(wildcards):
    if "key" in wildcards.keys():
        return VARIANT_OF_KEY[wildcards.key]
    return wildcards.get("variant", "").removeprefix("variants/").rstrip("/")


def settings_of(wildcards):
    return VARIANTS[variant_of(wildcards)]


def made_by(rule, **choices):
    """Input: the output of an earlier rule, under the same settings.

    Wildcards keep their values unless chosen here; a function of them may choose several.
    """

    def paths(wildcards):
        chosen = {name: c(wildcards) if callable(c) else c for name, c in choices.items()}
        values = {**wildcards, "key": KEYS[variant_of(wildcards)].get(rule), **chosen}
        found = expand(getattr(rules, rule).output.out, **values)
        return found if any(isinstance(c, list) for c in chosen.values()) else found[0]

    return plainly(paths)


def job(rule, more=lambda wildcards: {}):
    """Param: all that decides a job's result, besides its input files."""

    def describe(wildcards):
        own = own_settings(rule, settings_of(wildcards))
        return as_json({"code": fingerprint(rule), **own, **more(wildcards)})

    return plainly(describe)


def files(wildcards, input, output):
    """Param: the named inputs and outputs. Unnamed inputs only have to be there."""
    return as_json({name: path for name, path in [*input.items(), *output.items()] if path})


def rows(wildcards):
    return STUDY.rows(wildcards.subject, wildcards.split)


def columns(kind, runs):
    """The distinct rows, with only the columns that a stage reads."""
    found = (run.model_dump(mode="json", include=set(kind.model_fields)) for run in runs)
    return list({as_json(row): row for row in found}.values())


def scan_files(wildcards):
    return [run.bold for run in rows(wildcards)]


def scans(wildcards):
    return {"scans": columns(Scan, rows(wildcards)), "identity": STUDY.identity(scan_files(wildcards))}


def showing_files(wildcards):
    return sorted({path for run in rows(wildcards) for path in (run.stimulus, run.events) if path})


def showings(wildcards):
    return {
        "subject": wildcards.subject,
        "showings": columns(Showing, rows(wildcards)),
        "identity": STUDY.identity(showing_files(wildcards)),
    }


def stimulus_file(wildcards):
    return STUDY.stimuli[wildcards.stimulus]


def stimulus(wildcards):
    path = stimulus_file(wildcards)
    return {"stimulus": str(path), "identity": STUDY.identity([path])}


def pretrainers(wildcards):
    return PRETRAINERS[wildcards.people]


def pretraining_stimuli(wildcards):
    return STUDY.stimuli_of(pretrainers(wildcards), "pretrain")


def pretrained_encoder(wildcards):
    """One for all the folds whose held-out subject is not among its people."""
    people = STUDY.others(wildcards.subject, "pretrain")
    return made_by("pretrain", people=digest(people))(wildcards) if people else []


def trainers(wildcards):
    return STUDY.trainers(wildcards.subject)


def training_stimuli(wildcards):
    return STUDY.stimuli_of(trainers(wildcards), "train")


def tested(wildcards):
    return STUDY.test_rows(wildcards.subject)[0].subject


def test_stimuli(wildcards):
    return STUDY.stimuli_of([tested(wildcards)], "test")


def all_models(wildcards):
    needed = {model for each in VARIANTS.values() for model in pretrained_models(each).values()}
    return {"models": sorted(needed)}


def simulated(wildcards):
    return {"simulated": STUDY.simulated(wildcards.subject)}


def model_description(wildcards):
    settings = settings_of(wildcards)
    kept = settings.model_dump(mode="json", include={"preset", "seed", "fmri", "targets"})
    return {"description": {**kept, **simulated(wildcards), "trained_on": trainers(wildcards)}}


def result_description(wildcards):
    models = {role: name for role, (name, _) in pretrained_models(settings_of(wildcards)).items()}
    return {"subject": wildcards.subject, "models": models, **simulated(wildcards)}


def demo_files():
    folders = {str(run.stimulus) for run in STUDY.runs if run.events}
    named = {str(p) for run in STUDY.runs for p in (run.stimulus, run.bold, run.events) if p}
    return [directory(path) if path in folders else path for path in sorted(named)]
