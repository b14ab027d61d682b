"""A stage is described once, by a function that returns a Task. Its rule and its key follow.

A job's key hashes its stage's source, its settings, the content of the user's files that it reads
and the keys of its inputs. Jobs with the same key are one job, whichever fold or variant asks.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from vcflow_core.support.digests import digest
from vcflow_core.support.made import has_stamp
from vcflow_core.wiring.fingerprint import fingerprint
from vcflow_core.wiring.resources import LIGHT, Needs

STAMPS = ".keys"  # the folder beside the results
STAGES: dict[str, "Stage"] = {}
JOBS: dict[str, "Job"] = {}  # by key, all that have been described so far


@dataclass(frozen=True)
class Task:
    """`settings`, `inputs` and `extras` are the arguments of the stage's `run`."""

    names: Mapping[str, str]  # the wildcards of its outputs; for an intermediate, a `label`
    settings: Mapping[str, Any] = field(default_factory=dict)  # these decide the result
    inputs: dict[str, Any] = field(default_factory=dict)  # jobs, or lists or dicts of them
    extras: Mapping[str, Any] = field(default_factory=dict)  # these do not: paths and hardware
    content: object = None  # of the user's files among the extras
    files: Sequence[Path] = ()  # those files, for the estimate of resources
    needs: Sequence["Job"] = ()  # pretrained models; for a result, the others that come with it
    passes: float = 1  # over the input


@dataclass(frozen=True)
class Stage:
    name: str  # of the rule
    module: str  # in `stages`
    outputs: Mapping[str, str]  # patterns, which end in / for a folder
    is_result: bool
    needs: Needs
    describe: Callable[..., Task]

    @cache  # noqa: B019  stages live as long as the process
    def __call__(self, *arguments: object) -> "Job":
        job = Job(self, self.describe(*arguments))
        return JOBS.setdefault(job.key, job)

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True)
class Within:
    """An input that is one of the folders in a job's output."""

    job: "Job"
    name: str

    @property
    def key(self) -> str:
        return f"{self.job.key}/{self.name}"

    @property
    def path(self) -> str:
        return f"{self.job.path}/{self.name}"


class Job:
    def __init__(self, stage: Stage, task: Task) -> None:
        self.stage, self.task = stage, task
        self.job = self  # as for a Within
        self.reads = [*leaves(task.inputs), *task.needs]
        source = fingerprint(f"vcflow_core.stages.{stage.module}")
        shape = mapped(task.inputs, lambda _: None)
        self.own_digest = digest([source, task.settings, task.content, shape], 16)
        earlier = [each.key for each in self.reads]
        place = task.names if stage.is_result else None
        self.key: str = digest([stage.name, place, self.own_digest, earlier], 16)

    @cached_property
    def outputs(self) -> dict[str, str]:
        names = {**self.task.names, "key": self.key}
        return {n: path.format(**names).rstrip("/") for n, path in self.stage.outputs.items()}

    @cached_property
    def path(self) -> str:
        return self.outputs["out"]

    @cached_property
    def earlier(self) -> dict["Job", None]:
        """The jobs that it reads, as an ordered set."""
        return dict.fromkeys(each.job for each in self.reads)

    @cached_property
    def stamp(self) -> Path | None:
        out = Path(self.path)
        return out.parent / STAMPS / out.name.replace(".", "_") if self.stage.is_result else None

    @cached_property
    def is_stale(self) -> bool:
        """Only a result can be, since an intermediate has its key in its name."""
        if not self.stamp:
            return False
        there = all(Path(path).exists() for path in self.outputs.values())
        current = there and has_stamp(self.stamp, self.key)
        return not current or any(job.is_stale for job in self.earlier)

    @cached_property
    def is_pending(self) -> bool:
        return self.is_stale or not Path(self.path).exists()

    @cached_property
    def is_settled(self) -> bool:
        """Snakemake runs a finished job again when it makes one of that job's inputs again."""
        return not self.is_pending and all(job.is_settled for job in self.earlier)

    def awaited(self) -> list["Job"]:
        """The jobs that it reads, less those that another of them is sure to wait for.

        Snakemake's planning time grows with the number of inputs, and every stage of every fold
        reads every person's samples.
        """
        implied: set[Job] = set()
        for job in self.earlier:
            if job.is_pending:
                implied.update(job.earlier)
            else:
                implied.update(each for each in job.earlier if each.is_settled)
        return [job for job in self.earlier if job not in implied]

    def arguments(self) -> dict[str, Any]:
        inputs = {
            name: mapped(each, attrgetter("path"))
            for name, each in self.task.inputs.items()
            if each
        }
        return {**self.task.settings, **inputs, **self.task.extras}

    def ancestry(self, found: set["Job"]) -> set["Job"]:
        """Adds this job and all that it comes from."""
        found.add(self)
        for job in self.earlier:
            if job not in found:
                job.ancestry(found)
        return found


def mapped(inputs: Any, function: Callable[[Job | Within], object]) -> Any:
    if isinstance(inputs, dict):
        return {name: mapped(each, function) for name, each in inputs.items()}
    if isinstance(inputs, list):
        return list(map(function, inputs))
    return inputs and function(inputs)


def leaves(inputs: Any) -> list[Job | Within]:
    found: list[Job | Within] = []
    mapped(inputs, found.append)
    return found


def labelled(text: str) -> dict[str, str]:
    """An intermediate's wildcard, which is there for people to read."""
    return {"label": re.sub(r"[^A-Za-z0-9_.+]+", "_", text).lstrip(".")[:60] or "_"}


def intermediate(
    folder: str, needs: Needs = LIGHT, module: str = ""
) -> Callable[[Callable[..., Task]], Stage]:
    """Declares a stage whose output is a folder under work/."""

    def declare(describe: Callable[..., Task]) -> Stage:
        name = describe.__name__
        outputs = {"out": f"work/{folder}/{name}/{{label}}-{{key}}/"}
        STAGES[name] = Stage(name, module or name, outputs, False, needs, describe)
        return STAGES[name]

    return declare


def result(
    needs: Needs = LIGHT, module: str = "", **outputs: str
) -> Callable[[Callable[..., Task]], Stage]:
    """Declares a stage that users ask for by name. It takes a Plan, then its other wildcards."""

    def declare(describe: Callable[..., Task]) -> Stage:
        name = describe.__name__
        STAGES[name] = Stage(name, module or name, outputs, True, needs, describe)
        return STAGES[name]

    return declare
