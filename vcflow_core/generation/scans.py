"""A new person's scans, taken through the same steps as a model's training scans."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vcflow_core.errors import UserError
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.formats.readers import read_bold, sidecar_number
from vcflow_core.fmri.rois import extract_rois
from vcflow_core.fmri.timing import SLACK_SECONDS, check_span, means_over
from vcflow_core.generation.manifest import Manifest
from vcflow_core.support.clips import CLIP_SECONDS, clip_times
from vcflow_core.support.progress import log

File = str | PathLike[str]
Files = File | Sequence[File]
MIN_VOLUMES = 10  # below this, z-scores are mostly noise


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]


def confound_tables(scans: Sequence[Path], confounds: Files | None) -> Sequence[Path | None]:
    tables = _paths(confounds) if confounds else [None] * len(scans)
    if not scans or len(tables) != len(scans):
        raise UserError(f"{len(scans)} scans and {len(tables)} confound tables. Give one for each.")
    return tables


def clip_responses(
    model: Manifest,
    bold: Files,
    tr: float | None = None,
    onset: float = 0,
    duration: float | None = None,
    confounds: Files | None = None,
    surfaces: File | None = None,
) -> np.ndarray:
    """Each scan's window of responses to each 2 s from `onset` on: (scans, clips, K, 8921)."""
    paths, fmri = _paths(bold), model.fmri
    tables = confound_tables(paths, confounds)
    if not np.isfinite([onset, duration or 0]).all():
        raise UserError("onset and duration must be finite numbers of seconds.")
    if duration is not None and duration < CLIP_SECONDS:
        raise UserError(
            f"a duration of {duration:g} s holds no clip. Give {CLIP_SECONDS} s or more."
        )

    if model.with_confounds != bool(confounds):
        how = "with" if model.with_confounds else "without"
        log.warning("this model was trained %s confound regression, unlike these scans", how)

    found = []
    for path, table in zip(paths, tables, strict=True):
        run = read_bold(path, tr, surfaces)
        volumes, start = len(run.data), onset - sidecar_number(path, "StartTime")
        if volumes < MIN_VOLUMES:
            raise UserError(
                f"{path}: too short, with {volumes} volumes. Give a run of {MIN_VOLUMES} or more."
            )
        seconds = duration or volumes * run.tr - fmri.lag_seconds - start + SLACK_SECONDS
        clips = max(1, int(seconds // CLIP_SECONDS))
        check_span(
            run.path, volumes, run.tr, start + np.array([0, clips * CLIP_SECONDS]), fmri.lag_seconds
        )
        nuisance = read_confounds(table, fmri.confounds, volumes) if table else None
        # Laid out as the workflow's stores give it, or sums would round in another order.
        run = replace(run, data=np.ascontiguousarray(run.data))
        clean = zscore(extract_rois(run, fmri.scheme), fmri.detrend_order, nuisance)
        first = start + fmri.lag_seconds - CLIP_SECONDS * fmri.window
        found.append(means_over(clean, first + clip_times(clips + 2 * fmri.window)))
    shared = np.stack([each[: min(map(len, found))] for each in found])
    return sliding_window_view(shared, 2 * fmri.window + 1, axis=1).swapaxes(2, 3)
