"""Decoding a new person's scan with a model folder: no stimulus, run table or training."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError

from vcflow_core.errors import UserError
from vcflow_core.generation.calibration import codes_of
from vcflow_core.generation.files import clip_row, frame_rate, write_clip, write_mask
from vcflow_core.generation.generators import load_generator
from vcflow_core.generation.manifest import Manifest, check_files, read_manifest
from vcflow_core.generation.predict import BATCH, Predictions, Predictor
from vcflow_core.generation.scans import File, Files, clip_responses
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.files import atomic
from vcflow_core.support.progress import in_batches
from vcflow_core.support.resume import kept, resumable
from vcflow_core.support.tables import write_table


@dataclass(frozen=True)
class DecodedClip:
    number: int
    frames: np.ndarray  # uint8 (frames, H, W, 3), over 2 s
    caption: str
    concepts: list[str]  # likeliest first
    mask: np.ndarray | None  # the key object's probability (F, m, m)

    @property
    def start(self) -> float:
        """Seconds after `onset`."""
        return self.number * CLIP_SECONDS


class Decoder:
    def __init__(self, manifest: Manifest, predictor: Predictor, batch: int) -> None:
        self.manifest, self._predictor, self._batch = manifest, predictor, batch
        self._generator = load_generator(
            manifest.targets.vae.model, manifest.generation.chosen, manifest.seed
        )

    @classmethod
    def load(cls, folder: str | PathLike[str], batch: int = 4) -> Self:
        """From a `results/SUBJECT/model` folder, or a copy. `batch` clips are made at a time."""
        folder = Path(folder)
        manifest = read_manifest(folder)
        check_files(folder, manifest)
        try:
            predictor = Predictor(folder / "encoder", folder / "decoder")
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"{folder}: damaged ({cause}). Copy the model folder again.") from None
        return cls(manifest, predictor, batch)

    def decode(
        self,
        bold: Files,
        *,
        tr: float | None = None,
        onset: float = 0,
        duration: float | None = None,
        confounds: Files | None = None,
        surfaces: str | PathLike[str] | None = None,
    ) -> list[DecodedClip]:
        """A clip for each 2 s of one scan, or of the average of several repeats.

        The clips start `onset` seconds after the first volume and cover `duration` seconds, or
        as much as the scan allows. `confounds` has one fMRIPrep table for each scan.
        """
        repeats = clip_responses(self.manifest, bold, tr, onset, duration, confounds, surfaces)
        return list(self._clips(self._predictor.average(repeats)))

    def calibrate(
        self,
        bold: File,
        movie: File,
        *,
        tr: float | None = None,
        onset: float = 0,
        duration: float | None = None,
        confounds: File | None = None,
        surfaces: File | None = None,
    ) -> None:
        """Aligns what is decoded from now on to the person who watched `movie` during this scan.

        `movie` is one that the model was trained on, from its start: the file, or its name.
        """
        codes = codes_of(Path(movie), self._predictor.template)
        (windows,) = clip_responses(self.manifest, bold, tr, onset, duration, confounds, surfaces)
        self._predictor.calibrate(windows[: len(codes)], codes[: len(windows)])

    def write(self, repeats: np.ndarray, folder: Path) -> None:
        """Decodes what `clip_responses` gives into a folder, resuming if it was stopped."""
        bold = self._predictor.average(repeats)
        identity = f"{self.manifest.model_dump_json()}{bold[:, ::97].tobytes()!r}"
        with resumable(folder, identity) as resume, atomic(folder) as partial_folder:
            _write_clips(partial_folder, self._clips(bold, resume), self.manifest.simulated)
            shutil.rmtree(folder, ignore_errors=True)

    def _clips(self, bold: np.ndarray, resume: Path | None = None) -> Iterator[DecodedClip]:
        found = Predictions.joined(
            self._predictor(bold[at : at + BATCH]).without("embedding")
            for at in range(0, len(bold), BATCH)
        )
        masks = found.arrays.get("mask", [None] * len(bold))
        for rows in in_batches(len(bold), self._batch, "generating"):
            videos = kept(resume, rows, partial(self._generate, found))["frames"]
            for n, frames in enumerate(videos, rows.start):
                yield DecodedClip(n, frames, found.captions[n], found.concepts[n], masks[n])

    def _generate(self, found: Predictions, rows: slice) -> dict[str, np.ndarray]:
        arrays = {name: values[rows] for name, values in found.arrays.items()}
        numbers: Sequence[int] = range(rows.start, rows.stop)
        return {"frames": self._generator(arrays, found.captions[rows], numbers)}


def _write_clips(folder: Path, clips: Iterator[DecodedClip], simulated: bool) -> None:
    rows, first = [], next(clips)

    def frames(every: Iterable[DecodedClip]) -> Iterator[np.ndarray]:
        for clip in every:
            write_clip(folder / "clips", clip.number, clip.frames)
            if clip.mask is not None:
                write_mask(folder / "masks", clip.number, clip.mask)
            rows.append(clip_row(clip.number, clip.caption, clip.concepts, simulated))
            yield from clip.frames

    write_mp4(folder / "video.mp4", frames(chain([first], clips)), frame_rate(first.frames))
    write_table(folder / "clips.tsv", rows)
