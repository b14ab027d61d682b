"""`vcflow check`: the study, the machine, and what is left to do for some targets."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HUB_CACHE
from tabulate import tabulate

from vcflow_core.datasets.events import presentations
from vcflow_core.wiring.downloads import download_megabytes
from vcflow_core.wiring.ending import left_out
from vcflow_core.wiring.estimates import ITEMS, MODELS, Estimates, duration
from vcflow_core.wiring.job import Job
from vcflow_core.wiring.pipeline import Pipeline
from vcflow_core.wiring.sizes import showings
from vcflow_core.wiring.study import Study
from vcflow_core.wiring.trials import Trials

EVENTS_LISTED = 5


def check(pipeline: Pipeline, targets: Sequence[str], cores: int, measure: bool) -> Iterator[str]:
    """Paragraphs, each as soon as it is known."""
    asked = [job for target in targets for job in pipeline.asked_for(target)]
    jobs, trials = to_do(asked), Trials(pipeline, cores)
    yield _study(pipeline.study)
    yield "\n".join(_left_out(pipeline.study, asked))
    device = trials.device()
    yield f"Device: {device}. Memory: {size(psutil.virtual_memory().total / 1e6)}."
    if pipeline.settings.hardware.gpus and device.startswith("CPU"):
        yield "These settings, and the times until --try, are for a GPU. There is none here."
    if not jobs:
        yield "Nothing is left to do."
        return
    models = {model for job in jobs for model in MODELS.get(job.stage.name, ())}
    if measure and models:
        yield f"Trying {len(models)} models, and fetching any that are missing. Keep the CPU idle."
        yield _tried(trials, models)
    estimates = Estimates(pipeline)
    yield from _costs(jobs, estimates)
    if models - set(estimates.tried):
        yield "These are rough figures. `vcflow check --try` measures them on this machine."


def to_do(asked: Iterable[Job]) -> list[Job]:
    """The jobs that a run would start, each after those that it reads."""
    found: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in found and job.is_pending:
            for earlier in job.earlier:
                visit(earlier)
            found[job] = None

    for job in asked:
        visit(job)
    return list(found)


def size(megabytes: float | None) -> str:
    if megabytes is None:
        return "?"
    return f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"


def _study(study: Study) -> str:
    rows = []
    for split in ("pretrain", "train", "test"):
        if people := study.subjects(split):
            viewings = study.viewings_of(people, split)
            seen = showings(viewings)
            rows.append((split, len(people), len(viewings), len(seen), seen.total()))
    title = f"{len(study.everyone)} people, {len(study.runs)} runs"
    table = tabulate(rows, ("split", "people", "runs", "clips", "showings"), intfmt=",")
    return f"{title}{', simulated' if study.simulated else ''}\n\n{table}"


def _left_out(study: Study, asked: Iterable[Job]) -> Iterator[str]:
    jobs: set[Job] = set()
    for job in asked:
        job.ancestry(jobs)
    lists = [job for job in jobs if job.stage.name == "list_excluded"]
    if lists and not any(job.is_stale for job in lists):
        yield left_out(sorted(Path(job.path) for job in lists))
        return
    runs = [run for run in study.runs if run.events and not study.sources]
    items = [f"  {run.events}: {item}" for run in runs for item in presentations(run).excluded]
    yield f"Left out so far, from the events tables: {len(items) or 'nothing'}."
    yield from items[:EVENTS_LISTED]
    for path in sorted(job.path for job in lists)[:1]:
        yield f"Asking for {path} also finds bad volumes, runs and overlaps, with no model."


def _tried(trials: Trials, models: Iterable[str]) -> str:
    rows = [
        (
            model,
            duration(rate.start),
            f"{1000 * rate.seconds:,.1f} ms a {ITEMS[model]}",
            size(rate.memory),
            size(rate.gpu_memory) if rate.gpu_memory else "",
        )
        for model, rate in trials.measure(models)
    ]
    return tabulate(rows, ("model", "start", "then", "memory", "GPU memory"), stralign="right")


def _costs(jobs: Sequence[Job], estimates: Estimates) -> Iterator[str]:
    stages = defaultdict(list)
    for job in jobs:
        stages[job.stage.name].append(job)
    downloads = {
        job: download_megabytes(*job.task.settings["model"])
        for job in jobs
        if job.stage.name == "fetch_weights"
    }
    costs = {job: estimates.cost(job) for job in jobs}

    def row(name: str, some: Sequence[Job]) -> tuple[object, ...]:
        fetched = [downloads[job] for job in some if job in downloads]
        return (
            name,
            len(some),
            size(None if None in fetched else sum(filter(None, fetched))) if fetched else "",
            size(sum(costs[job].disk for job in some)),
            size(max(costs[job].memory for job in some)),
            duration(sum(costs[job].seconds for job in some)),
        )

    rows = [*(row(name, some) for name, some in stages.items()), row("total", jobs)]
    headers = "stage", "jobs", "download", "disk", "memory", "time"
    yield tabulate(rows, headers, colalign=("left", *["right"] * 5))
    disk = sum(cost.disk for cost in costs.values())
    lines = [
        _room("work/ and results/", Path("work"), disk),
        _room(HF_HUB_CACHE, Path(HF_HUB_CACHE), sum(filter(None, downloads.values()))),
    ]
    if unknown := [job.task.settings["model"][0] for job in downloads if downloads[job] is None]:
        lines.append(f"Not here, and the hub gave no size for: {', '.join(unknown)}")
    yield "\n".join(lines)


def _room(name: str, folder: Path, needed: float) -> str:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free / 1e6
    return f"Free for {name}: {size(free)}" + (", which is too little." if free < needed else "")
