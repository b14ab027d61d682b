"""The stages whose outputs users ask for by name."""

from typing import Any

from vcflow_core.config import SHARED
from vcflow_core.errors import UserError
from vcflow_core.wiring.job import Job, Stage, Task, Within, leaves, result
from vcflow_core.wiring.models import Model
from vcflow_core.wiring.plan import Plan
from vcflow_core.wiring.resources import SCORING, Needs
from vcflow_core.wiring.table import data, methods
from vcflow_core.wiring.table.data import targets

FOLD = "results/{variant}{subject}"
PEOPLE_DRAWN = 6  # at most, in Fig. 9


def _task(plan: Plan, subject: str, settings: dict[str, object], **rest: Any) -> Task:
    simulated = {"simulated": plan.simulated(subject)}
    return Task(plan.names | {"subject": subject}, simulated | settings, **rest)


@result(out="demo/runs.tsv")
def export_demo(plan: Plan) -> Task:
    """Copy the demo's movies and scans to demo/."""
    if not plan.study.sources:
        raise UserError("demo/ is only written when `runs` is empty.")
    return Task({}, inputs={"simulated": plan.study.sources[0]})


@result(out=f"{FOLD}/quality.json", figure=f"{FOLD}/quality.png")
def check_quality(plan: Plan, subject: str) -> Task:
    """Show a subject's coverage, reliability and synchrony."""
    study = plan.study
    splits = sorted(split for name, split in study.viewings if name == study.known(subject))
    viewings = [each for split in splits for each in study.viewings[subject, split]]
    return Task(
        plan.names | {"subject": subject},
        {
            "runs": [
                {"bold": str(v.run.bold), "stimulus": str(v.run.stimulus), "split": v.split}
                for v in viewings
            ],
            "simulated": any(viewing.run.simulated for viewing in viewings),
            "lag_seconds": plan.settings.fmri.lag_seconds,
        },
        {"compared": Within(data.compare_runs(plan), subject)},
    )


@result(out=f"{FOLD}/excluded.tsv")
def list_excluded(plan: Plan, subject: str) -> Task:
    """List what a fold leaves out, and why."""
    parts = plan.parts(subject)
    learnt = {name: part for name, part in parts.items() if name in ("train", "pretrain")}
    return _task(
        plan,
        subject,
        {"scans": {name: data.scans(plan, *part) for name, part in parts.items()}},
        inputs={
            "samples": {name: data.samples(plan, *part) for name, part in parts.items()},
            "selections": {name: data.select_samples(plan, *part) for name, part in learnt.items()},
        },
        needs=[data.compare_runs(plan)],  # which refuses one scan that was saved as two people's
    )


@result(out=f"{FOLD}/fold.json")
def export_fold(plan: Plan, subject: str) -> Task:
    """Prepare a fold's samples and targets for `api.load_fold`."""
    inputs = {
        "test": methods.test_samples(plan, subject),
        "test_clip": targets(data.cache_clip, plan, (subject,), "test"),
        **methods.fold_inputs(plan, plan.learners(subject).trainers),
    }
    return Task(plan.names | {"subject": subject}, inputs=inputs)


def _model(plan: Plan, subject: str | None, names: dict[str, str]) -> Task:
    kept = {"preset", "seed", "fmri", "targets", "generation"}
    learnt = plan.viewings(subject, tested=False)
    tested = plan.study.viewings_of(plan.study.everyone, "test")
    description = plan.settings.model_dump(mode="json", include=kept) | {
        "simulated": any(viewing.run.simulated for viewing in learnt),
        "trained_on": plan.learners(subject).trainers,
        "pretrained_on": plan.learners(subject).pretrainers,
        "with_confounds": any(v.run.confounds for v in learnt if v.split == "train"),
        "test_files": sorted({file.id for viewing in tested for file in viewing.shown}),
    }
    pretrained = data.weights(plan, "clip", "vae", *methods.GENERATOR)
    inputs = {**methods.model_inputs(plan, subject), "pretrained": pretrained}
    return Task(names, {"description": description}, inputs)


@result(out=f"{FOLD}/model/")
def export_model(plan: Plan, subject: str) -> Task:
    """Gather a fold's model into one portable folder."""
    return _model(plan, subject, plan.names | {"subject": subject})


@result(module="export_model", out="results/{variant}model/")
def export_full_model(plan: Plan) -> Task:
    """Gather the model that is trained on everyone into one portable folder."""
    return _model(plan, None, plan.names)


def _if_vcflow(plan: Plan, stage: Stage, subject: str) -> Job | None:
    return stage(plan, subject) if plan.settings.method == "vcflow" else None


@result(out=f"{FOLD}/matches.tsv")
def export_matches(plan: Plan, subject: str) -> Task:
    """List each test clip's closest library clips."""
    inputs = {
        "predictions": methods.predictions(plan, subject),
        "matches": methods.match_library(plan, subject),
    }
    return _task(plan, subject, {}, inputs=inputs)


@result(
    out=f"{FOLD}/videos/",
    masks=f"{FOLD}/masks/",
    table=f"{FOLD}/clips.tsv",
    embeddings=f"{FOLD}/embeddings.npy",
    probabilities=f"{FOLD}/probabilities.tsv",
    evidence=f"{FOLD}/evidence.tsv",
)
def export_videos(plan: Plan, subject: str) -> Task:
    """Write the clips, masks and captions for people to open."""
    inputs = {**methods.decoded(plan, subject), "matches": methods.retrieved(plan, subject)}
    beside = [
        list_excluded(plan, subject),
        export_matches(plan, subject),
        _if_vcflow(plan, export_model, subject),
    ]
    beside += [export_demo(plan.variants[""])] if plan.study.sources else []
    return _task(plan, subject, {}, inputs=inputs, needs=list(filter(None, beside)))


@result(out=f"{FOLD}/retrieval.json")
def export_retrieval(plan: Plan, subject: str) -> Task:
    """Write the retrieval scores, which need no frames."""
    scores = methods.score_retrieval(plan, subject)
    inputs = {"scores": scores, "quality": check_quality(plan, subject)}
    beside = [list_excluded(plan, subject), export_fold(plan, subject)]
    return _task(plan, subject, {}, inputs=inputs, needs=beside)


@result(out=f"{FOLD}/metrics.json", table=f"{FOLD}/scores.tsv")
def evaluate(plan: Plan, subject: str) -> Task:
    """Gather a subject's scores, and what they were made from."""
    settings, trainers = plan.settings, plan.learners(subject).trainers
    about = {
        "subject": subject,
        "method": settings.method,
        "trained_on": trainers,
        "pretrained_on": plan.learners(subject).pretrainers,
        "subject_specific": subject in trainers,
        "retrieved": settings.generation.generator == "library",
        "preset": settings.preset,
        "simulated": plan.simulated(subject),
    }
    inputs = {
        "predictions": methods.predictions(plan, subject),
        "frames": methods.score_frames(plan, subject),
        "embeddings": methods.score_retrieval(plan, subject),
        "excluded": list_excluded(plan, subject),
    }
    unused = set(SHARED) - {"holdout"} - ({"demo"} if plan.study.sources else set())
    stated = settings.model_dump(mode="json", exclude=unused)
    parts = plan.parts(subject).values()
    files = set().union(*(plan.study.paths(n, split) for people, split in parts for n in people))
    return Task(
        plan.names | {"subject": subject},
        {"about": about, "settings": stated},
        inputs,
        {"inputs": sorted(files), "models": _models(plan, inputs)},
        needs=[export_videos(plan, subject), export_retrieval(plan, subject)],
    )


def _models(plan: Plan, inputs: dict[str, Any]) -> dict[str, Model]:
    """The pretrained models that went into these inputs, by role."""
    used: set[Job] = set()
    for each in leaves(inputs):
        each.job.ancestry(used)
    return {r: m for r, m in plan.models.items() if data.fetch_weights(plan.study, m) in used}


@result(out=f"{FOLD}/baselines.json")
def export_baselines(plan: Plan, subject: str) -> Task:
    """Write the scores of the baselines' frames."""
    scores = methods.score_baselines(plan, subject)
    beside = [export_retrieval(plan, subject)]
    return _task(plan, subject, {}, inputs={"scores": scores}, needs=beside)


@result(SCORING, out=f"{FOLD}/figures/")
def map_cortex(plan: Plan, subject: str) -> Task:
    """Draw the streams on the cortex, and the subjects before and after SARA."""
    study, own = plan.study, methods.test_samples(plan, subject)
    shown = set(study.stimuli_of([subject], "test"))
    others = [n for n in plan.tested if n != subject and shown & {*study.stimuli_of([n], "test")}]
    samples = [own, *data.samples(plan, tuple(others[: PEOPLE_DRAWN - 1]), "test")]
    inputs = {**methods.model_inputs(plan, subject), "samples": samples}
    del inputs["encoding"]
    return _task(plan, subject, {"subject": subject}, inputs=inputs)


@result(Needs(local=True), out=f"{FOLD}/methods.md")
def describe_methods(plan: Plan, subject: str) -> Task:
    """Write a methods paragraph for a fold, with its references."""
    runs = [viewing.run for viewing in plan.viewings(subject)]
    scans = {
        "series": any(not run.betas for run in runs),
        "betas": any(run.betas for run in runs),
        "with_confounds": any(run.confounds for run in runs),
    }
    inputs = {"metrics": evaluate(plan, subject)}
    return Task(plan.names | {"subject": subject}, {"scans": scans}, inputs)


@result(out=f"{FOLD}/report.html")
def report(plan: Plan, subject: str) -> Task:
    """Put a subject's results on one page."""
    trainers = plan.learners(subject).trainers
    trained = targets(data.cut_clips, plan, trainers, "train")
    inputs = {
        "metrics": evaluate(plan, subject),
        "baselines": export_baselines(plan, subject),
        "quality": check_quality(plan, subject),
        "figures": _if_vcflow(plan, map_cortex, subject),
        "model": _if_vcflow(plan, export_model, subject),
        "selection": methods.training_inputs(plan, trainers)["selection"],
        "matches": methods.match_library(plan, subject),
        "library": trained + [data.cut_clips(plan, folder) for folder in plan.library],
        "clips": targets(data.cut_clips, plan, (subject,), "test"),
        "labels": targets(data.label_clips, plan, (subject,), "test"),
        **methods.decoded(plan, subject),
    }
    names, beside = plan.names | {"subject": subject}, [describe_methods(plan, subject)]
    return Task(names, {"variant": plan.variant}, inputs, needs=beside)


@result(Needs(local=True), out="results/summary.tsv", page="results/summary.html")
def summarise(plan: Plan) -> Task:
    """Tabulate every fold, as the paper's Table 1 does."""
    inputs = {
        "results": [evaluate(plan, subject) for subject in plan.tested],
        "baselines": [export_baselines(plan, subject) for subject in plan.tested],
    }
    return Task({}, {"variants": [""] * len(plan.tested)}, inputs)


@result(
    Needs(local=True),
    module="summarise",
    out="results/{experiment}.tsv",
    page="results/{experiment}.html",
)
def compare_variants(plan: Plan, experiment: str) -> Task:
    """Tabulate an experiment's variants beside the main model. `ablations` has every variant."""
    wanted = plan.settings.experiments.get(experiment)
    names = wanted.variants if wanted else list(plan.settings.variants)
    subjects = plan.tested if wanted and wanted.every_subject else plan.tested[:1]
    compared = [(name, subject) for subject in subjects for name in [*names, ""]]
    return Task(
        {"experiment": experiment},
        {"variants": [name for name, _ in compared]},
        {"results": [evaluate(plan.variants[name], subject) for name, subject in compared]},
    )
