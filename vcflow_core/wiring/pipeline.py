"""What the Snakefile asks of the stage table: a rule's job, from its wildcards."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vcflow_core.config import load_variants
from vcflow_core.errors import UserError
from vcflow_core.support.digests import as_json
from vcflow_core.wiring.job import JOBS, STAGES, Job, Stage
from vcflow_core.wiring.plan import Plan
from vcflow_core.wiring.resources import processes, request
from vcflow_core.wiring.study import Study
from vcflow_core.wiring.table import people, results


class Pipeline:
    def __init__(self, config: Mapping[str, Any]) -> None:
        variants = load_variants(config)
        self.study, self.settings = Study(variants), variants[""]
        self.plans: dict[str, Plan] = {}
        for name, settings in variants.items():
            self.plans[name] = Plan(self.study, settings, name, self.plans)
        self.timeouts: Counter[Job] = Counter()

    @property
    def wildcards(self) -> dict[str, str]:
        """What each may match."""
        return {
            "variant": "(variants/[^/]+/)?",
            "subject": "(?!variants/)[^/]+",
            "experiment": "|".join(map(re.escape, ["ablations", *self.settings.experiments])),
            "label": "[^/]+",
            "key": "[0-9a-f]{16}",
        }

    def asked_for(self, target: str) -> list[Job]:
        """The jobs behind a target on the command line."""
        if target in ("all", "ablations"):
            paths = self.default_targets() if target == "all" else self.ablation_targets()
            return [job for path in paths for job in self.asked_for(path)]
        groups = {name: f"(?P<{name}>{allowed})" for name, allowed in self.wildcards.items()}
        for stage in STAGES.values():
            for pattern in stage.outputs.values():
                expression = pattern.rstrip("/").replace(".", r"\.").format(**groups)
                if found := re.fullmatch(expression, Path(target).as_posix()):
                    return [self.job(stage, found.groupdict())]
        raise UserError(f"no stage makes {target}. Name a result, such as results/summary.tsv.")

    def job(self, stage: Stage, wildcards: Mapping[str, str]) -> Job:
        if not stage.is_result:
            return self._by_key(wildcards["key"])
        variant = wildcards.get("variant", "").removeprefix("variants/").rstrip("/")
        if variant not in self.plans:
            names = ", ".join(self.settings.variants)
            raise UserError(f"no variant {variant!r}. Choose from {names}.")
        others = (value for name, value in wildcards.items() if name != "variant")
        return stage(self.plans[variant], *others)

    def _by_key(self, key: str) -> Job:
        """Planning meets a job before its rule does. On a cluster's node it must be looked for."""
        search = self.every_result()
        while key not in JOBS:
            if not next(search, None):
                raise UserError(
                    "the settings, code or data have changed since this job was planned. "
                    "Run the workflow again."
                )
        return JOBS[key]

    def every_result(self) -> Iterator[Job]:
        """All that can be asked for, of any variant, but for the tables of variants."""
        of_subjects = [stage for stage in STAGES.values() if "{subject}" in stage.outputs["out"]]
        for plan in self.plans.values():
            wanted = [
                (stage, [subject]) for subject in self.study.everyone for stage in of_subjects
            ]
            for stage, arguments in [*wanted, (results.export_full_model, [])]:
                with suppress(UserError):
                    yield stage(plan, *arguments)
        with suppress(UserError):
            yield people.plot_people(self.plans[""])

    def default_targets(self) -> list[str]:
        main = self.plans[""]
        jobs = [results.summarise(main), *(results.report(main, name) for name in main.tested)]
        if self.settings.folds and self.settings.method == "vcflow":
            jobs.append(results.export_full_model(main))
        return [job.path for job in jobs]

    def ablation_targets(self) -> list[str]:
        experiments = self.settings.experiments
        names = [name for name, each in experiments.items() if not each.every_subject]
        return [f"results/{name}.tsv" for name in ["ablations", *names]]

    def order(self, job: Job) -> str:
        """What `python -m vcflow_core.stages` is told."""
        ancestry = job.ancestry(set()) if job.stamp else ()
        needs, hardware = job.stage.needs, self.settings.hardware
        return as_json(
            {
                "rule": job.stage.name,
                "module": job.stage.module,
                "arguments": job.arguments(),
                "outputs": job.outputs,
                "reads": [each.path for each in job.reads],
                "key": job.key,
                "own_digest": job.own_digest,
                "stamp": job.stamp,
                "sources": sorted(each.path for each in ancestry if not each.stamp),
                "needs_gpu": needs.gpu and hardware.needs_gpu,
                "forkable": needs.torch and processes(needs, hardware) == 1,
                "processes": processes(needs, hardware),
                "divisible": needs.divisible,
            }
        )

    def resources(self, job: Job, attempt: int) -> dict[str, int]:
        paths = [*job.task.files, *(Path(each.path) for each in job.reads)]
        gigabytes = sum(size_of(path) for path in paths) / 1e9
        needs, hardware = job.stage.needs, self.settings.hardware
        return request(needs, hardware, gigabytes, job.task.passes, attempt, self.timeouts[job])


@dataclass(frozen=True)
class Order:
    """A job's order, written only when the job starts: it names all of the job's ancestors."""

    pipeline: Pipeline
    job: Job = field(repr=False)

    def __str__(self) -> str:
        return self.pipeline.order(self.job)


def size_of(path: Path) -> int:
    """Bytes. Snakemake's own `size_mb` does not look inside folders, and stores are folders."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
