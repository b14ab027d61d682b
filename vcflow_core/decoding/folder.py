"""The folder that `vcflow decode` writes for a scan."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vcflow_core.decoding.scans import Watched
from vcflow_core.errors import UserError
from vcflow_core.support.digests import digest
from vcflow_core.support.files import atomic
from vcflow_core.support.resume import resumable

if TYPE_CHECKING:
    from vcflow_core.decoding.decoder import Decoder

OURS = re.compile(r"video\.mp4|(clips|excluded)\.tsv|clips/\d{4,}\.mp4|masks/\d{4,}\.png")
LITTER = (".DS_Store", "Thumbs.db")  # left by file browsers


def check_free(folder: Path, overwrite: bool) -> None:
    """A folder is replaced only if it holds nothing but what `write_folder` writes."""
    if not folder.exists():
        return
    paths = [path for path in folder.rglob("*") if path.name not in LITTER]
    names = [path.relative_to(folder).as_posix() for path in paths]
    foreign = [
        name for name in names if name not in ("clips", "masks") and not OURS.fullmatch(name)
    ]
    if foreign or not folder.is_dir():
        raise UserError(
            f"{Path(folder, *foreign[:1])}: is not VCFlow's, and would be lost. Move it, or "
            "choose another --out."
        )
    if not overwrite:
        raise UserError(f"{folder}: already holds results. Give --overwrite, or another --out.")


def write_folder(folder: Path, decoder: "Decoder", watched: Watched) -> None:
    """Generation resumes where it was stopped, if the model and the predictions are the same."""
    from vcflow_core.generation.files import clip_table, frame_rate, write_clips
    from vcflow_core.stimuli.mp4 import write_mp4
    from vcflow_core.support.results import excluded_table, write_table

    simulated = decoder.manifest.simulated
    with atomic(folder) as new:
        predicted = decoder.predict(watched, new / "predictions")
        identity = digest([decoder.manifest, predicted["image"][:][:, 0, :8].tolist()])
        with resumable(folder, identity) as resume:
            generated = decoder.generate(predicted, resume)
            clips = write_clips(predicted, generated, new / "clips", new / "masks")
            first = next(clips)
            film = _film(chain([first], clips), watched.numbers)
            write_mp4(new / "video.mp4", film, frame_rate(first))
        write_table(new / "clips.tsv", clip_table(predicted, simulated).drop(columns="video"))
        rows = [({"bold": r.name}, each) for r in watched.repeats for each in r.excluded]
        write_table(new / "excluded.tsv", excluded_table(rows, ["bold"], folder / "excluded.tsv"))
        shutil.rmtree(predicted.path)
        check_free(folder, overwrite=True)  # again, since generation may have taken hours
        shutil.rmtree(folder, ignore_errors=True)


def _film(clips: Iterable[np.ndarray], numbers: Sequence[int]) -> Iterator[np.ndarray]:
    """Black stands in for a clip that was left out, so that the film keeps its timing."""
    for clip, skipped in zip(clips, np.diff(numbers, prepend=-1) - 1, strict=True):
        yield from chain(*[np.zeros_like(clip)] * skipped, clip)
