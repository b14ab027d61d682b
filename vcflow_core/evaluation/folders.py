"""Scoring any method's clips, given as two folders of video files."""

import re
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vcflow_core.config import load_settings
from vcflow_core.errors import UserError, refuse
from vcflow_core.evaluation.blocks import without_clips
from vcflow_core.stimuli.media import is_image, media_files
from vcflow_core.stimuli.video import extent, frames_at
from vcflow_core.support.progress import track
from vcflow_core.support.provenance import versions
from vcflow_core.support.store import Rows, Store, writing
from vcflow_core.support.yaml_files import read_yaml

Folder = str | PathLike[str]
MAX_FRAMES, SIDES = 16, (16, 512)
LISTED = 5  # unpaired files named in an error


def score_videos(
    truth: Folder, decoded: Folder, preset: str = "small", configfile: Folder | None = None
) -> dict[str, Any]:
    """Both protocols' scores for the clips in `decoded`, paired by file stem with those in `truth`.

    Each file is one clip. All are sampled at even times to the same number of frames, the lower
    of the two folders' medians, and pixels are compared at the smallest height and width.
    """
    # The workflow's frame count plays no part here, and an even one suits every classifier.
    user: dict[str, Any] = {"preset": preset, "targets": {"frames": {"count": 6}}}
    if configfile:
        user |= read_yaml(Path(configfile))
    models = load_settings(user).evaluation
    sides = pair_files(Path(truth), Path(decoded))
    typical = min(np.median([extent(file)[1] for file in files]) for files in sides)
    frames = int(np.clip(typical, 2, MAX_FRAMES))
    frames -= frames % 2 if models.video_classifier else 0

    with tempfile.TemporaryDirectory() as spare:
        true, ours = (_read(files, frames, Path(spare, str(n))) for n, files in enumerate(sides))

        from vcflow_core.evaluation.judges import Judges  # only now, so that refusals come at once
        from vcflow_core.evaluation.metrics import score_clips

        judges = Judges(models, frames)
        found = score_clips(*({"pixels": side} | judges.features(side) for side in (ours, true)))
    scores = {protocol: without_clips(each) for protocol, each in found.items()}
    size = np.minimum(true.shape[2:4], ours.shape[2:4]).tolist()
    about = {"clips": len(true), "frames": frames, "size": size}
    return about | scores | {"models": models.model_dump(), "versions": versions()}


def pair_files(truth: Path, decoded: Path) -> tuple[list[Path], list[Path]]:
    """In natural order. Where stems recur in subfolders, the subfolder is part of the name."""
    listed = {folder: _videos(folder) for folder in (truth, decoded)}
    recur = any(len({file.stem for file in files}) < len(files) for files in listed.values())
    named: dict[Path, dict[str, Path]] = {folder: {} for folder in listed}
    problems = []
    for folder, files in listed.items():
        for file in files:
            name = str(file.relative_to(folder).with_suffix("")) if recur else file.stem
            if (other := named[folder].setdefault(name, file)) != file:
                problems.append(f"{file} and {other} have the same stem. Keep one.")
    for folder, other_folder in ((truth, decoded), (decoded, truth)):
        if alone := [
            str(file) for n, file in named[folder].items() if n not in named[other_folder]
        ]:
            problems.append(
                f"{len(alone)} unpaired, with no file of the same stem in {other_folder}: "
                f"{', '.join(alone[:LISTED])}. Add the missing clips, or remove these."
            )
    refuse(problems)
    order = sorted(named[truth], key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return [named[truth][name] for name in order], [named[decoded][name] for name in order]


def _videos(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder. Give the folder that holds the clips.")
    if not (files := [file for file in media_files(folder) if not is_image(file)]):
        raise UserError(f"{folder}: holds no video. Give the folder of the mp4 or gif clips.")
    return files


def _read(files: list[Path], frames: int, path: Path) -> Rows:
    shapes = [next(frames_at(file, np.zeros(1), None)).shape[:2] for file in files]
    shape = np.min(shapes, axis=0).clip(*SIDES).tolist()
    with writing(path) as store:
        for file in track(files, "reading"):
            times = (np.arange(frames) + 0.5) * extent(file)[0] / frames
            store.append(frames=np.stack(list(frames_at(file, times, shape)))[None])
    return Store(path)["frames"]
