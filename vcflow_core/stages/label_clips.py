"""Gives each clip of a stimulus a caption, concepts and a key-object mask."""

from pathlib import Path

from vcflow_core import settings
from vcflow_core.hardware import batch_size
from vcflow_core.progress import in_batches
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.labels import ClipLabeller, embed_concepts
from vcflow_core.store import Store, writing


def run(clips: Path, out: Path, labels: settings.Labels, clip_model: str) -> None:
    frames, clip = Store(clips)["frames"], Clip(clip_model)
    labeller, captions = ClipLabeller(clip, labels), []
    with writing(out) as store:
        for rows in in_batches(len(frames), batch_size(frames.shape[1]), "labelling"):
            found = labeller(frames[rows])
            captions += found.captions
            store.append(
                concepts=found.concepts.half().cpu().numpy(), mask=found.masks.half().cpu().numpy()
            )
        store.append(
            text=clip.embed_texts(captions).cpu().numpy(),
            names=embed_concepts(clip, labels.concepts)[None].cpu().numpy(),
        )
        store.attrs["captions"] = captions
