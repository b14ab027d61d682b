"""A new person's scans, prepared as the model's training scans were."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.formats.readers import read_bold
from vcflow_core.fmri.prepare import Preparation, clips_covered, prepare
from vcflow_core.fmri.trends import at_order
from vcflow_core.methods.manifest import Manifest
from vcflow_core.support.clips import CLIP_SECONDS, clip_times
from vcflow_core.support.excluded import Excluded, check_loss

File = str | PathLike[str]
Files = File | Sequence[File]
Scans = File | Bold | Sequence[File | Bold]
MAX_SECONDS = 1_000_000
MIN_VOLUMES = 10  # below this, z-scores are mostly noise


@dataclass(frozen=True)
class Repeat:
    name: str
    responses: np.ndarray  # (m, V)
    windows: dict[int, np.ndarray]  # for each usable clip, its K rows of `responses`
    excluded: list[Excluded]


@dataclass(frozen=True)
class Watched:
    """One or more scans of the same video."""

    repeats: list[Repeat]
    clips: int

    @property
    def numbers(self) -> list[int]:
        """The clips to which some repeat has a response."""
        return [n for n in range(self.clips) if any(n in each.windows for each in self.repeats)]

    def windows(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        """(repeats, K, V) for each of these clips."""
        for n in numbers:
            yield np.stack([r.responses[r.windows[n]] for r in self.repeats if n in r.windows])


def confound_tables(scans: int, confounds: Files | None) -> Sequence[Path | None]:
    named = [confounds] if isinstance(confounds, str | PathLike) else confounds
    tables = [Path(table) for table in named] if named else [None] * scans
    if not scans or len(tables) != scans:
        raise UserError(f"{scans} scans and {len(tables)} confound tables. Give one for each.")
    return tables


def prepare_scans(
    model: Manifest,
    bold: Scans,
    tr: float | None = None,
    onset: float = 0,
    duration: float | None = None,
    confounds: Files | None = None,
    surfaces: File | None = None,
) -> Watched:
    """The responses to each 2 s from `onset` on."""
    scans = [bold] if isinstance(bold, str | PathLike | Bold) else list(bold)
    tables = confound_tables(len(scans), confounds)
    _check_options(model, onset, duration, bool(confounds))
    how = Preparation.of(model.fmri)
    if not model.with_confounds:  # a table then only flags bad volumes
        how = how.model_copy(update={"confounds": []})

    repeats, counts = [], []
    for scan, table in zip(scans, tables, strict=True):
        run = scan if isinstance(scan, Bold) else read_bold(scan, tr, surfaces)
        if len(run.data) < MIN_VOLUMES:
            raise UserError(
                f"{run.path}: too short, with {len(run.data)} volumes. "
                f"Give a run of {MIN_VOLUMES} or more."
            )
        whole = max(1, clips_covered(run, onset, how.lag_seconds))
        counts.append(int(duration // CLIP_SECONDS) if duration else whole)
        found = prepare(run, onset + clip_times(counts[-1]), how, table)
        windows = dict(zip(np.flatnonzero(found.usable).tolist(), found.windows, strict=True))
        responses = found.responses
        if model.detrend_order is not None:
            responses = at_order(responses, found.drift, found.trend, model.detrend_order)
        repeats.append(Repeat(run.path, responses, windows, found.excluded))
    watched = Watched(repeats, min(counts))
    causes = (f"{r.name}, {each}" for r in repeats for each in r.excluded if each.clips)
    check_loss(repeats[0].name, watched.clips, watched.clips - len(watched.numbers), causes)
    return watched


def _check_options(model: Manifest, onset: float, duration: float | None, confounds: bool) -> None:
    if not np.abs([onset, duration or 0]).max() < MAX_SECONDS:
        raise UserError(f"onset and duration must be numbers of seconds, under {MAX_SECONDS:,}.")
    if duration is not None and duration < CLIP_SECONDS:
        raise UserError(
            f"a duration of {duration:g} s holds no clip. Give {CLIP_SECONDS} s or more."
        )
    if model.with_confounds and model.fmri.confounds and not confounds:
        raise UserError(
            "this model was trained on scans with their confounds regressed out. Give each "
            "scan's fMRIPrep table as --confounds."
        )


def check_library(model: Manifest, library: File | None, video: bool) -> None:
    if library and not Path(library).is_dir():
        raise UserError(f"{library}: not a folder. Give a folder of videos or images as --library.")
    if video and not library and model.generation.generator == "library":
        raise UserError(
            "this model retrieves its video, and a model folder holds no stimuli. Give a folder "
            "of videos or images as --library, or give --no-video."
        )
