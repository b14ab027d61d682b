"""What the Snakefile asks of the stage table: a rule's job, from its wildcards."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vcflow_core.config import load_variants
from vcflow_core.errors import UserError
from vcflow_core.support.digests import as_json
from vcflow_core.wiring.job import JOBS, STAGES, Job, Stage, path_of
from vcflow_core.wiring.plan import Plan
from vcflow_core.wiring.resources import processes, request
from vcflow_core.wiring.study import Study
from vcflow_core.wiring.table import results


class Pipeline:
    def __init__(self, config: Mapping[str, Any]) -> None:
        variants = load_variants(config)
        self.study, self.settings = Study(variants), variants[""]
        self.plans: dict[str, Plan] = {}
        for name, settings in variants.items():
            self.plans[name] = Plan(self.study, settings, name, self.plans)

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
        """All that can be asked for, of any variant, but for the tables."""
        of_subjects = [stage for stage in STAGES.values() if "{subject}" in stage.outputs["out"]]
        for plan in self.plans.values():
            wanted = [
                (stage, [subject]) for subject in self.study.everyone for stage in of_subjects
            ]
            for stage, arguments in [*wanted, (results.export_full_model, [])]:
                with suppress(UserError):
                    yield stage(plan, *arguments)

    def default_targets(self) -> list[str]:
        main = self.plans[""]
        jobs = [results.summarise(main), *(results.report(main, name) for name in main.tested)]
        if self.settings.folds and self.settings.method == "vcflow":
            jobs.append(results.export_full_model(main))
        return [job.path for job in jobs]

    def order(self, job: Job) -> str:
        """What `python -m vcflow_core.stages` is told."""
        ancestry = job.ancestry(set()) if job.stamp else ()
        return as_json(
            {
                "rule": job.stage.name,
                "module": job.stage.module,
                "arguments": job.arguments(),
                "outputs": job.outputs,
                "reads": list(map(path_of, job.reads)),
                "key": job.key,
                "own_digest": job.own_digest,
                "stamp": job.stamp,
                "sources": sorted(each.path for each in ancestry if not each.stamp),
                "processes": processes(job.stage.needs, self.settings.hardware),
            }
        )

    def resources(self, job: Job, attempt: int) -> dict[str, int]:
        paths = [*job.task.files, *map(path_of, job.reads)]
        gigabytes = sum(map(size_of, map(Path, paths))) / 1e9
        return request(job.stage.needs, self.settings.hardware, gigabytes, job.task.passes, attempt)


def size_of(path: Path) -> int:
    """Bytes. Snakemake's own `size_mb` does not look inside folders, and stores are folders."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
