"""Keeping what users have made: earlier models, and real results from simulated ones."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from functools import cache
from pathlib import Path

from vcflow_core.errors import UserError, reading
from vcflow_core.support.digests import file_digest
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.made import MADE
from vcflow_core.support.progress import log
from vcflow_core.wiring.job import STAGES, STAMPS, Job

EARLIER = "earlier_models"
ORIGIN = Path("work", "origin.json")


def keep_model(folder: Path) -> None:
    """Moves a model folder that is about to be replaced to `earlier_models` beside it."""
    if not (manifest := folder / "model.json").is_file():
        return
    name = f"{date.fromtimestamp(manifest.stat().st_mtime)}-{file_digest(manifest)[:8]}"
    if not (kept := folder.with_name(EARLIER) / name).exists():
        kept.parent.mkdir(exist_ok=True)
        folder.rename(kept)
        log.info("%s is kept as %s, until `vcflow clean`", folder, kept)


def check_origin(simulated: bool) -> None:
    """Simulated results must never take the place of real ones, or stand among them."""
    results = [*Path("results").glob("*/metrics.json"), *Path("results").glob("*/model/model.json")]
    for path in filter(Path.exists, [*results, ORIGIN]):
        with reading(path, "JSON"):
            earlier = read_json(path).get("simulated")
        if path != ORIGIN and earlier != simulated and ORIGIN.exists():
            continue  # in a study of both kinds, some folds have only real runs
        if earlier and not simulated:
            raise UserError(
                f"{path.parts[0]}/ is from simulated data, and these runs are real. Give them "
                "a folder of their own with --directory, or delete results/ and work/."
            )
        if simulated and not earlier:
            raise UserError(
                f"{path.parts[0]}/ is from real data, which simulated runs would replace. Give "
                "the real table as --config runs=TABLE, or use another --directory."
            )


def mark_origin(simulated: bool) -> None:
    ORIGIN.parent.mkdir(exist_ok=True)
    write_json(ORIGIN, {"simulated": simulated})


def forget_dependants(
    forced: Collection[Job], running: Collection[Job], results: Iterable[Job]
) -> None:
    """A forced job may come out otherwise under the same key, so all that read it is redone."""

    @cache
    def depends(job: Job) -> bool:
        return job in forced or any(map(depends, job.earlier))

    jobs: set[Job] = set()
    for job in results if forced else ():
        job.ancestry(jobs)
    for job in filter(depends, jobs - set(running)):
        (job.stamp or Path(job.path)).unlink(missing_ok=True)


def unused(results: Iterable[Job]) -> Iterator[Path]:
    """The intermediates that neither these results nor those on disk come from, and the earlier
    models."""
    jobs: set[Job] = set()
    for job in results:
        job.ancestry(jobs)
    links = {Path(job.path) for job in jobs if not job.stage.is_result}
    for stamp in Path().glob(f"results/**/{STAMPS}/*"):
        links |= set(map(Path, stamp.read_text().splitlines()[1:]))
    used = links | {link.parent / link.readlink() for link in links if link.is_symlink()}
    used |= {link.with_name(f".{link.name}.resume") for link in links}
    folders = {Path(s.outputs["out"]).parent for s in STAGES.values() if not s.is_result}
    containers = folders | {folder / MADE for folder in folders}
    for container in sorted(containers | {folder.parent for folder in folders}):
        yield from sorted(set(container.glob("*")) - containers - used)
    yield from Path().glob("work/pretrain")  # where release 0.1.0 kept its pretraining
    yield from sorted(Path().glob(f"results/**/{EARLIER}"))
