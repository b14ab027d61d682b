"""MOSAIC's single-trial betas: one HDF5 file for each person and data set."""

import csv
import io
import re
from pathlib import Path

from vcflow_core.datasets.run import Run, Split
from vcflow_core.errors import UserError, refuse
from vcflow_core.fmri.formats.hdf5 import Hdf5

NAME = re.compile(r"(?P<person>sub-[A-Za-z0-9]+)_(?P<study>[A-Za-z0-9]+)\.hdf5")
PHASES: tuple[Split, ...] = ("train", "test")


def find_runs(
    folder: Path, stimuli: Path, events_folder: Path, split: Split | None = None
) -> tuple[list[Run], list[str]]:
    """A run for each file and phase, and what is left out. Their events tables are written.

    `train` or `test` as `split` takes that phase alone, and `pretrain` takes both.
    """
    if not stimuli.is_dir():
        raise UserError(f"{stimuli}: not a folder. Give the folder of the images or videos shown.")
    runs, absent = [], []
    for subject, file in _files(folder.absolute()).items():
        try:
            trials = Hdf5(file).attributes("phase", "presented_stimulus_filename")
        except UserError as error:
            absent.append(str(error))
            continue
        phases = {phase for phase, _ in trials}
        for other in sorted(phases - set(PHASES)):
            absent.append(f"{file}: the phase {other!r} is neither train nor test")
        for phase in PHASES:
            if phase in phases and split in (None, "pretrain", phase):
                events = events_folder.absolute() / f"{file.stem}_phase-{phase}_events.tsv"
                _write_events(events, [name if of == phase else "n/a" for of, name in trials])
                runs.append(_run(subject, split or phase, stimuli.absolute(), file, events))
    if not runs:
        refuse(absent)
    return runs, absent


def _files(folder: Path) -> dict[str, Path]:
    """By subject, named with the data set: each has its own `sub-01`."""
    files: dict[str, Path] = {}
    for file in sorted(folder.rglob("sub-*.hdf5")):
        if name := NAME.fullmatch(file.name):
            subject = f"{name['study'].lower()}-{name['person']}"
            if files.setdefault(subject, file) != file:
                raise UserError(f"{file}: has the same name as {files[subject]}. Keep one.")
    if not files:
        raise UserError(
            f"{folder}: holds no file named like sub-01_GOD.hdf5. Give the folder that MOSAIC's "
            "betas were downloaded to."
        )
    return files


def _write_events(path: Path, names: list[str]) -> None:
    """A table that is already right keeps its date, so that no job reruns."""
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerows([name or "n/a"] for name in ["stim_file", *names])
    content = table.getvalue().encode()
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _run(subject: str, split: Split, stimuli: Path, file: Path, events: Path) -> Run:
    return Run(subject=subject, split=split, stimulus=stimuli, bold=file, events=events, betas=True)
