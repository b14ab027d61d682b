"""Gives each clip of a stimulus a caption, concepts and a key-object mask."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vcflow_core import settings
from vcflow_core.datasets.label_table import OwnLabel
from vcflow_core.errors import UserError
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.labels import Labeller
from vcflow_core.support.hardware import batch_size
from vcflow_core.support.resume import kept_batches
from vcflow_core.support.store import Store, writing


def run(
    clips: Path,
    embedded: Path,
    out: Path,
    resume: Path,
    labels: settings.Labels,
    clip_model: str,
    own: dict[str, list[OwnLabel]],
) -> None:
    """`own` has the user's labels, by the id of their file."""
    source, clip = Store(clips), Clip(clip_model)
    overrides = list(_rows_of(own, source.attrs["files"]))
    frames, labeller = source["frames"], Labeller(clip, labels)
    embeddings = Store(embedded)["frames"]

    def label(rows: slice) -> dict[str, np.ndarray]:
        return labeller(frames[rows], embeddings[rows])

    batches = kept_batches(resume, len(frames), batch_size(), "labelling", label)
    captions, concepts = [], []
    with writing(out, source.attrs) as store:
        for found in batches:
            captions += found["captions"].tolist()
            concepts += list(found["concepts"])
            store.append(mask=found["mask"])
        for row, given in overrides:
            captions[row] = given.caption or captions[row]
            if given.concepts:
                concepts[row][:] = np.isin(labels.concepts.names, given.concepts)
        store.append(
            concepts=np.stack(concepts),
            text=clip.embed_texts(captions).cpu().numpy(),
            names=labeller.names[None].cpu().numpy(),
        )
        store.attrs["captions"] = captions


def _rows_of(
    own: dict[str, list[OwnLabel]], files: list[tuple[str, int]]
) -> Iterator[tuple[int, OwnLabel]]:
    start = 0
    for file, count in files:
        for label in own.get(file, []):
            if (label.clip or 0) >= count:
                raise UserError(
                    f"targets.label_table names clip {label.clip} of a video that has clips 0 to "
                    f"{count - 1}. Correct that row."
                )
            numbers = range(count) if label.clip is None else [label.clip]
            yield from ((start + number, label) for number in numbers)
        start += count
