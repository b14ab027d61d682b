"""The folder that `vcflow decode` writes for a scan."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vcflow_core.decoding.decoder import Decoder
from vcflow_core.decoding.library import Library
from vcflow_core.decoding.overwriting import check_free
from vcflow_core.decoding.page import write_report
from vcflow_core.decoding.scans import Watched
from vcflow_core.generation.files import clip_names, frame_rate, write_clips, write_numbers
from vcflow_core.generation.matches import match_table, sources
from vcflow_core.methods.predictions import Predictions
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.digests import digest
from vcflow_core.support.files import atomic
from vcflow_core.support.results import excluded_table, write_table
from vcflow_core.support.resume import resumable


@dataclass(frozen=True)
class FolderWriter:
    decoder: Decoder
    video: bool
    library: Library | None
    queries: Sequence[str]
    calibrated: bool

    def write(self, folder: Path, watched: Watched) -> None:
        manifest = self.decoder.manifest
        rows = [({"bold": r.name}, each) for r in watched.repeats for each in r.excluded]
        with atomic(folder) as new:
            with tempfile.TemporaryDirectory(dir=new) as spare:
                predicted = self.decoder.predict(watched, Path(spare, "predictions"), self.video)
                matches, notes = self._retrieve(predicted, new, Path(spare))
                if self.video and not self._only_retrieves:
                    self._generate(predicted, new, folder)
                queries = self._query(predicted)
                write_numbers(new, predicted, manifest.simulated, notes | queries)
                excluded = excluded_table(rows, ["bold"], folder / "excluded.tsv")
                write_table(new / "excluded.tsv", excluded)
                write_report(
                    new,
                    predicted,
                    queries,
                    matches,
                    name=folder.name,
                    model=manifest,
                    repeats=len(watched.repeats),
                    calibrated=self.calibrated,
                    excluded=excluded.to_dict("records"),
                )
            check_free(folder, overwrite=True)  # again, since generation may have taken hours
            shutil.rmtree(folder, ignore_errors=True)

    def _query(self, predicted: Predictions) -> dict[str, Any]:
        """A column for each text."""
        if not self.queries:
            return {}
        table = self.decoder.similarities(predicted["pooled"][:], self.queries)
        return {text: table[text].astype(float).round(4).tolist() for text in self.queries}

    @property
    def _only_retrieves(self) -> bool:
        return self.decoder.manifest.generation.generator == "library"

    def _generate(self, predicted: Predictions, new: Path, folder: Path) -> None:
        """Resumes where it was stopped, if the model and the predictions are the same."""
        identity = digest([self.decoder.manifest, predicted["pooled"][:][:, :8].tolist()])
        with resumable(folder, identity) as resume:
            _write_video(new, predicted, self.decoder.generate(predicted, resume))

    def _retrieve(
        self, predicted: Predictions, new: Path, spare: Path
    ) -> tuple[pd.DataFrame | None, dict[str, list[str]]]:
        """Writes matches.tsv and the retrieved clips. Gives that table and the clips' labels."""
        if not (library := self.library):
            return None, {}
        library.match(predicted, matches := spare / "matches")
        table = match_table(matches, clip_names(predicted))
        write_table(new / "matches.tsv", table.assign(simulated=self.decoder.manifest.simulated))
        if not self.video:
            return table, {}
        notes = sources(matches)
        generated = self.decoder.generate(
            predicted, None, library.frames(matches, spare / "frames")
        )
        if self._only_retrieves:
            _write_video(new, predicted, generated, notes)
        else:
            for _ in write_clips(predicted, generated, new / "retrieved", new / "masks", notes):
                pass
        return table, {"source": notes}


def _write_video(
    folder: Path, predicted: Predictions, generated: Iterable[np.ndarray], notes: Sequence[str] = ()
) -> None:
    clips = write_clips(predicted, generated, folder / "clips", folder / "masks", notes)
    first = next(clips)
    film = _film(chain([first], clips), [clip.number for clip in predicted.clips])
    note = "retrieved from a library" if notes else ""
    write_mp4(folder / "video.mp4", film, frame_rate(first), note)


def _film(clips: Iterable[np.ndarray], numbers: Sequence[int]) -> Iterator[np.ndarray]:
    """Black stands in for a clip that was left out, so that the film keeps its timing."""
    for clip, skipped in zip(clips, np.diff(numbers, prepend=-1) - 1, strict=True):
        yield from chain(*[np.zeros_like(clip)] * skipped, clip)
