"""`api.Decoder`: prepare, predict and generate, as the workflow does for a held-out person."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from vcflow_core.decoding.library import Library
from vcflow_core.decoding.scans import File, Files, Scans, Watched, check_library, prepare_scans
from vcflow_core.generation.matches import sources
from vcflow_core.linear.calibration import codes_of
from vcflow_core.methods.manifest import Manifest, check_files, read_manifest
from vcflow_core.methods.predictions import PredictedClip, Predictions, predict
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.hub import pin
from vcflow_core.support.progress import log
from vcflow_core.support.store import Rows


@dataclass(frozen=True)
class DecodedClip:
    number: int
    frames: np.ndarray | None  # uint8 (frames, H, W, 3), over 2 s
    caption: str
    concepts: list[str]  # likeliest first
    mask: np.ndarray | None  # the key object's probability (F, m, m)
    embedding: np.ndarray  # (E,), in CLIP's pooled space
    probabilities: dict[str, float]  # by concept
    confidence: float | None  # that the true clip is preferred to a random other
    evidence: dict[str, float]  # by cortical area
    source: str | None  # of the frames, if they were retrieved from a library

    @property
    def start(self) -> float:
        """Seconds after `onset`."""
        return self.number * CLIP_SECONDS


class Decoder:
    def __init__(self, manifest: Manifest, model: Vcflow, batch: int) -> None:
        self.manifest, self._model, self._batch = manifest, model, batch
        self._generators: dict[bool, Any] = {}

    @classmethod
    def load(cls, folder: File, batch: int = 4) -> Self:
        """From a `results/SUBJECT/model` folder, or a copy. `batch` clips are made at a time."""
        folder = Path(folder)
        manifest = read_manifest(folder)
        check_files(folder, manifest)
        pin(manifest.revisions)
        encoding = folder / "encoding" if manifest.format > 1 else None
        return cls(manifest, Vcflow(folder / "encoder", folder / "decoder", encoding), batch)

    def decode(
        self,
        bold: Scans,
        *,
        tr: float | None = None,
        onset: float = 0,
        duration: float | None = None,
        confounds: Files | None = None,
        surfaces: File | None = None,
        video: bool = True,
        library: File | None = None,
    ) -> list[DecodedClip]:
        """A clip for each 2 s of one scan, or of the average of several repeats.

        The clips start `onset` seconds after the first volume and cover `duration` seconds, or
        as much as the scan allows. `confounds` has one fMRIPrep table for each scan. A clip whose
        volumes are unusable is left out, with a line in the log. `video=False` skips generation,
        and with a `library` folder the frames are retrieved from it.
        """
        check_library(self.manifest, library, video)
        watched = prepare_scans(self.manifest, bold, tr, onset, duration, confounds, surfaces)
        for repeat in watched.repeats:
            for excluded in repeat.excluded:
                log.warning("left out of %s: %s", repeat.name, excluded)
        with tempfile.TemporaryDirectory() as spare:
            predicted = self.predict(watched, Path(spare, "predictions"), video)
            frames, notes = None, None
            if video and library:
                searched, matches = Library(Path(library), self.manifest), Path(spare, "matches")
                searched.match(predicted, matches)
                retrieved = searched.frames(matches, Path(spare, "frames"))
                frames, notes = list(self.generate(predicted, None, retrieved)), sources(matches)
            elif video:
                frames = list(self.generate(predicted))
            return _decoded_clips(predicted, frames, notes)

    def query(self, bold: Scans, texts: Sequence[str], **timing: Any) -> pd.DataFrame:
        """Each clip's similarity to each text by CLIP, indexed by its start in seconds.

        It takes `decode`'s options for the scan.
        """
        clips = self.decode(bold, video=False, **timing)
        table = self.similarities(np.stack([clip.embedding for clip in clips]), texts)
        return table.set_axis(pd.Index([clip.start for clip in clips], name="start"))

    def similarities(self, embeddings: np.ndarray, texts: Sequence[str]) -> pd.DataFrame:
        texts = [texts] if isinstance(texts, str) else list(texts)
        unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(min=1e-12)
        return pd.DataFrame(unit @ self._clip.embed_texts(texts).cpu().numpy().T, columns=texts)

    @cached_property
    def _clip(self) -> Any:
        from vcflow_core.stimuli.clip import Clip

        return Clip(self.manifest.targets.clip.model)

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

    def predict(self, watched: Watched, path: Path, video: bool) -> Predictions:
        method = self._model.method(self.manifest.targets.labels.concepts.names, video)
        clips = [PredictedClip(number) for number in watched.numbers]
        windows = watched.windows(watched.numbers)
        return predict(path, method, clips, windows, watched.repeats[0].name)

    def generate(
        self, predicted: Predictions, resume: Path | None = None, retrieved: Rows | None = None
    ) -> Iterator[np.ndarray]:
        from vcflow_core.generation.generators import generate, load_generator

        manifest, retrieves = self.manifest, retrieved is not None
        if retrieves not in self._generators:
            self._generators[retrieves] = load_generator(
                manifest.targets.vae.model,
                manifest.generation.chosen,
                manifest.seed,
                retrieves=retrieves,
            )
        rows = np.arange(len(predicted.clips))
        return generate(
            self._generators[retrieves], predicted, rows, self._batch, resume, retrieved
        )


def _decoded_clips(
    predicted: Predictions, frames: list[np.ndarray] | None, notes: list[str] | None
) -> list[DecodedClip]:
    arrays = {
        n: predicted[n][:]
        for n in ("mask", "pooled", "probabilities", "evidence")
        if n in predicted
    }

    def named(array: str, names: Sequence[str], row: int) -> dict[str, float]:
        return dict(zip(names, arrays[array][row].tolist(), strict=True)) if array in arrays else {}

    return [
        DecodedClip(
            clip.number,
            frames[row] if frames else None,
            clip.caption,
            clip.concepts,
            arrays["mask"][row] if "mask" in arrays else None,
            arrays["pooled"][row],
            named("probabilities", predicted.attrs["concepts"], row),
            clip.confidence,
            named("evidence", VISUAL_AREAS, row),
            notes[row] if notes else None,
        )
        for row, clip in enumerate(predicted.clips)
    ]
