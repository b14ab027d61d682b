"""The stages that turn scans into samples, and stimuli into targets."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from vcflow_core.datasets.viewings import Shown
from vcflow_core.fmri.prepare import Preparation
from vcflow_core.support.digests import digest
from vcflow_core.wiring.job import Job, Stage, Task, intermediate, labelled
from vcflow_core.wiring.models import Model
from vcflow_core.wiring.plan import People, Plan
from vcflow_core.wiring.resources import CACHING, MODEL, SLOW_MODEL, Needs
from vcflow_core.wiring.study import Stimulus, Study

JUDGES = ("frame_classifier", "video_classifier", "clip_pcc")


@intermediate("weights", Needs(local=True))
def fetch_weights(study: Study, model: Model) -> Task:
    """Download a pretrained model. These go first, so that a missing one fails in seconds."""
    folder = Path(model[0]).expanduser()
    files = study.contents.ids(
        file for pattern in model[1] for file in sorted(folder.glob(pattern))
    )
    return Task(
        labelled(folder.name), {"model": model, "local_files": digest(list(files.values()))}
    )


def weights(plan: Plan, *roles: str) -> list[Job]:
    return [fetch_weights(plan.study, plan.models[role]) for role in roles if role in plan.models]


@intermediate("fmri")
def prepare(plan: Plan, subject: str, split: str) -> Task:
    """Read a subject's scans, z-score the visual areas, and pair each clip with its volumes."""
    study, viewings = plan.study, plan.study.viewings[subject, split]
    return Task(
        labelled(f"{subject}_{split}"),
        {"subject": subject, "preparation": Preparation.of(plan.settings.fmri)},
        extras={"viewings": viewings},
        content=list(map(study.content, viewings)),
        files=study.files(viewing.run for viewing in viewings),
        needs=study.sources,
    )


@cache
def samples(plan: Plan, people: People, split: str) -> list[Job]:
    return [prepare(plan, subject, split) for subject in people]


@cache
def scans(plan: Plan, people: People, split: str) -> list[list[str]]:
    """The stores name no scan, so that moving one changes none of them."""
    return [[str(each.run.bold) for each in plan.study.viewings[name, split]] for name in people]


@intermediate("fmri", Needs(4))
def compare_runs(plan: Plan) -> Task:
    """Compare every run with its repeats and with other people's."""
    stores = sorted(plan.study.viewings)
    return Task(
        labelled("everyone"),
        {"lag_seconds": plan.settings.fmri.lag_seconds},
        {"samples": [prepare(plan, subject, split) for subject, split in stores]},
        {"scans": [scans(plan, (subject,), split)[0] for subject, split in stores]},
    )


@intermediate("targets", Needs(minutes_per_gigabyte=60))
def cut_clips(plan: Plan, stimulus: Stimulus) -> Task:
    """Cut what was shown of a stimulus into clips."""
    return Task(
        labelled(stimulus.name),
        {
            "frames": plan.settings.targets.frames,
            "ids": stimulus.ids,
            "library": stimulus.is_library,
        },
        extras={"paths": stimulus.paths},
        files=stimulus.paths,
        needs=plan.study.sources,
    )


def _target(plan: Plan, stimulus: Stimulus, roles: Iterable[str], **settings: object) -> Task:
    inputs = {"clips": cut_clips(plan, stimulus)}
    return Task(labelled(stimulus.name), settings, inputs, needs=weights(plan, *roles))


@intermediate("targets", CACHING)
def cache_clip(plan: Plan, stimulus: Stimulus) -> Task:
    """Embed the clips with CLIP."""
    return _target(plan, stimulus, ["clip"], clip=plan.settings.targets.clip)


@intermediate("targets", CACHING)
def cache_vae(plan: Plan, stimulus: Stimulus) -> Task:
    """Encode the clips with the VAE."""
    return _target(plan, stimulus, ["vae"], vae=plan.settings.targets.vae)


@intermediate("targets", SLOW_MODEL)
def label_clips(plan: Plan, stimulus: Stimulus) -> Task:
    """Give each clip a caption, concepts and a key-object mask."""
    targets = plan.settings.targets
    own = {file: plan.own_labels[file] for file in stimulus.ids if file in plan.own_labels}
    roles = "clip", "label_captioner", "label_detector", "label_masks"
    task = _target(
        plan, stimulus, roles, labels=targets.labels, clip_model=targets.clip.model, own=own
    )
    return replace(task, inputs={**task.inputs, "embedded": cache_clip(plan, stimulus)})


@intermediate("targets", MODEL)
def cache_truth(plan: Plan, stimulus: Stimulus) -> Task:
    """Classify the true test clips, once for all subjects and variants."""
    return _target(plan, stimulus, JUDGES, evaluation=plan.settings.evaluation)


@cache
def targets(stage: Stage, plan: Plan, people: People, split: str) -> list[Job]:
    """This stage's job for each stimulus that these people saw."""
    return [stage(plan, stimulus) for stimulus in plan.study.stimuli_of(people, split)]


def _by_file(shown: Iterable[Shown]) -> dict[str, list[int]]:
    clips: dict[str, set[int]] = defaultdict(set)
    for file in shown:
        clips[file.id] |= file.numbers
    return {file: sorted(numbers) for file, numbers in clips.items()}


@intermediate("targets", Needs(4))
def find_overlap(plan: Plan) -> Task:
    """Find the training clips that show test material."""
    study = plan.study
    shown = {
        split: {file for each in study.viewings_of(study.everyone, split) for file in each.shown}
        for split in ("train", "pretrain", "test")
    }
    cut = {job.key: job for s in shown for job in targets(cut_clips, plan, study.everyone, s)}
    settings = {
        "trained": _by_file(shown["train"] | shown["pretrain"]),
        "tested": _by_file(shown["test"]),
        "names": dict(sorted((file.id, file.path.name) for file in shown["test"])),
    }
    return Task(labelled("stimuli"), settings, {"clips": list(cut.values())})


@intermediate("targets", Needs(4), module="find_overlap")
def screen_library(plan: Plan) -> Task:
    """Find the library clips that show test material."""
    of_training = find_overlap(plan).task
    whole_files = {file: None for folder in plan.library for file in folder.ids}
    clips = [cut_clips(plan, folder) for folder in plan.library]
    clips += targets(cut_clips, plan, plan.study.everyone, "test")
    settings = {**of_training.settings, "trained": whole_files}
    return Task(labelled("library"), settings, {"clips": clips})


def people_label(people: People) -> dict[str, str]:
    return labelled("+".join(people) if len(people) < 4 else f"{len(people)}_people")


@intermediate("folds", Needs(4))
def select_samples(plan: Plan, people: People, split: str) -> Task:
    """Leave out faulty runs and test material, and set the validation clips aside."""
    settings = plan.settings
    return Task(
        people_label(people),
        {"lag_seconds": settings.fmri.lag_seconds, "validation": settings.training.validation},
        {"samples": samples(plan, people, split), "overlap": find_overlap(plan)},
        {"scans": scans(plan, people, split)},
    )
