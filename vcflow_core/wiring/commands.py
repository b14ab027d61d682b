"""The commands that take the same options as `vcflow run`, and run no job."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args, parse_config
from snakemake.settings.types import ConfigSettings
from snakemake.utils import available_cpu_count

from vcflow_core.config import check_repeats, commented, load_settings
from vcflow_core.errors import UserError
from vcflow_core.wiring.pipeline import Pipeline, size_of
from vcflow_core.wiring.safekeeping import check_origin, unused


def _options(arguments: Sequence[str]) -> tuple[Any, dict[str, Any]]:
    """Snakemake's options and the user's settings. Moves into the working folder."""
    _, options = parse_args(list(arguments))
    files, pairs = options.configfile or [], options.config or []
    check_repeats(files, pairs)
    given = ConfigSettings(config=parse_config(pairs), configfiles=files).overwrite_config
    if options.directory:
        os.chdir(options.directory)
    return options, given


def config(arguments: Sequence[str]) -> None:
    print(commented(load_settings(_options(arguments)[1])))


def check(arguments: Sequence[str]) -> None:
    from vcflow_core.wiring.check import check

    options, given = _options([word for word in arguments if word != "--try"])
    pipeline = Pipeline(given)
    check_origin(pipeline.study.simulated)
    cores = options.cores or available_cpu_count()
    for paragraph in check(pipeline, options.targets or ["all"], cores, "--try" in arguments):
        print(paragraph, end="\n\n", flush=True)


def clean(arguments: Sequence[str]) -> None:
    options, given = _options(arguments)
    if any(Path(".snakemake", "locks").glob("*")):
        raise UserError("a workflow is running in this folder. Wait, or `vcflow run --unlock`.")
    pipeline = Pipeline(given)
    check_origin(pipeline.study.simulated)
    total = 0
    for path in list(unused(pipeline.every_result())):
        whole_folder = path.is_dir() and not path.is_symlink()
        size = size_of(path) if whole_folder else path.lstat().st_size
        total += size
        if not path.is_symlink():
            print(f"{size / 1e6:10,.1f} MB  {path}")
        if not options.dryrun:
            shutil.rmtree(path) if whole_folder else path.unlink()
    print(f"{total / 1e6:10,.1f} MB  {'would be ' if options.dryrun else ''}removed")
