"""`api.Decoder`: prepare, predict and generate, as the workflow does for a held-out person."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError

from vcflow_core.decoding.scans import File, Files, Scans, Watched, prepare_scans
from vcflow_core.errors import UserError
from vcflow_core.generation.generators import Generator, generate, load_generator
from vcflow_core.linear.calibration import codes_of
from vcflow_core.methods.manifest import Manifest, check_files, read_manifest
from vcflow_core.methods.predictions import PredictedClip, Predictions, predict
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.progress import log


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
    def __init__(self, manifest: Manifest, model: Vcflow, batch: int) -> None:
        self.manifest, self._model, self._batch = manifest, model, batch

    @classmethod
    def load(cls, folder: File, batch: int = 4) -> Self:
        """From a `results/SUBJECT/model` folder, or a copy. `batch` clips are made at a time."""
        folder = Path(folder)
        manifest = read_manifest(folder)
        check_files(folder, manifest)
        try:
            model = Vcflow(folder / "encoder", folder / "decoder")
        except (torch.OutOfMemoryError, torch.AcceleratorError):
            raise
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"{folder}: damaged ({cause}). Copy the model folder again.") from None
        return cls(manifest, model, batch)

    def decode(
        self,
        bold: Scans,
        *,
        tr: float | None = None,
        onset: float = 0,
        duration: float | None = None,
        confounds: Files | None = None,
        surfaces: File | None = None,
    ) -> list[DecodedClip]:
        """A clip for each 2 s of one scan, or of the average of several repeats.

        The clips start `onset` seconds after the first volume and cover `duration` seconds, or
        as much as the scan allows. `confounds` has one fMRIPrep table for each scan. A clip whose
        volumes are unusable is left out, with a line in the log.
        """
        watched = prepare_scans(self.manifest, bold, tr, onset, duration, confounds, surfaces)
        for repeat in watched.repeats:
            for excluded in repeat.excluded:
                log.warning("left out of %s: %s", repeat.name, excluded)
        with tempfile.TemporaryDirectory() as folder:
            predicted = self.predict(watched, Path(folder, "predictions"))
            masks = predicted["mask"][:] if "mask" in predicted else [None] * len(predicted.clips)
            parts = zip(predicted.clips, self.generate(predicted), masks, strict=True)
            return [DecodedClip(c.number, v, c.caption, c.concepts, m) for c, v, m in parts]

    def calibrate(
        self,
        bold: Scans,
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
        codes = codes_of(Path(movie), self._model.template)
        watched = prepare_scans(self.manifest, bold, tr, onset, duration, confounds, surfaces)
        numbers = [number for number in watched.numbers if number < len(codes)]
        self._model.calibrate(np.stack([w[0] for w in watched.windows(numbers)]), codes[numbers])

    def predict(self, watched: Watched, path: Path) -> Predictions:
        clips = [PredictedClip(number) for number in watched.numbers]
        return predict(path, self._model.method, clips, watched.windows(watched.numbers))

    def generate(self, predicted: Predictions, resume: Path | None = None) -> Iterator[np.ndarray]:
        rows = np.arange(len(predicted.clips))
        return generate(self._generator, predicted, rows, self._batch, resume)

    @cached_property
    def _generator(self) -> Generator:
        manifest = self.manifest
        return load_generator(manifest.targets.vae.model, manifest.generation.chosen, manifest.seed)
