"""A folder of videos and images, indexed once for a model, and then searched."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from vcflow_core.errors import UserError
from vcflow_core.generation.matches import shown_clips, write_matches
from vcflow_core.methods.manifest import Manifest
from vcflow_core.methods.matching import candidate_signals, has_own_score, search
from vcflow_core.methods.predictions import TILES
from vcflow_core.stimuli.media import media_files
from vcflow_core.stimuli.video import library_clips
from vcflow_core.support.clips import key_frame
from vcflow_core.support.contents import Contents
from vcflow_core.support.digests import digest
from vcflow_core.support.hardware import batch_size
from vcflow_core.support.progress import log, track
from vcflow_core.support.store import Rows, Store, writing


class Library:
    def __init__(self, folder: Path, model: Manifest) -> None:
        self.folder, self.model = folder, model
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "vcflow")
        cache.mkdir(parents=True, exist_ok=True)
        ids = Contents(cache / f"{digest(folder.resolve(), 16)}.json").ids(media_files(folder))
        self.paths = {ids[path]: path for path in reversed(ids)}
        for file in model.test_files:
            self.paths.pop(file, None)
        self.index = cache / digest([sorted(self.paths), model.files, model.targets], 16)

    def match(self, predictions: Store, out: Path) -> None:
        if not self.index.exists():
            self._build(predictions)
        index = Store(self.index)
        signals = torch.tensor(index["signals"][:]) if "signals" in index else None
        found = search(predictions, torch.tensor(index["pooled"][:]).float(), signals)
        names = {file: str(path.relative_to(self.folder)) for file, path in self.paths.items()}
        write_matches(out, found, [(file, n, names[file]) for file, n in index.attrs["clips"]])

    def frames(self, matches: Path, out: Path) -> Rows:
        """The clips that are shown for each predicted one, by way of a store at `out`."""
        shown, wanted = shown_clips(matches), defaultdict(set)
        for file, number in shown:
            wanted[file].add(number)
        rows: dict[tuple[str, int], int] = {}
        with writing(out) as store:
            for file, numbers in wanted.items():
                for number, clip in enumerate(islice(self._cut(file), max(numbers) + 1)):
                    if number in numbers:
                        rows[file, number] = len(rows)
                        store.append(frames=clip[None])
        return Rows([out], "frames", np.reshape([rows[each] for each in shown], (-1, TILES)))

    def _cut(self, file: str) -> Iterator[np.ndarray]:
        frames = self.model.targets.frames
        return library_clips(self.paths[file], frames.count, frames.size)

    def _build(self, predictions: Store) -> None:
        """Only key frames are embedded. The predictions lend their model's constants."""
        from vcflow_core.stimuli.clip import Clip

        log.info("indexing %s into %s", self.folder, self.index)
        wanted, key = self.model.targets.clip, key_frame(self.model.targets.frames.count)
        clip, names = Clip(wanted.model), []
        files = track(sorted(self.paths), "indexing")
        every = ((file, n, each[[key]]) for file in files for n, each in enumerate(self._cut(file)))
        with writing(self.index) as store:
            while batch := list(islice(every, batch_size())):
                found = clip.targets(np.stack([frames for _, _, frames in batch]), wanted)
                store.append(pooled=found["frames"][:, 0])
                if has_own_score(predictions):
                    store.append(signals=candidate_signals(predictions, found["features"]).numpy())
                names += [(file, number) for file, number, _ in batch]
            if not names:
                raise UserError(f"{self.folder}: holds no usable clip. Name another library.")
            store.attrs["clips"] = names
