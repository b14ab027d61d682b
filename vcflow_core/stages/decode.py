"""Predicts each test clip from the held-out subject's averaged repeats."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import Samples
from vcflow_core.generation.predict import BATCH, Predictor
from vcflow_core.progress import in_batches
from vcflow_core.store import writing


def run(encoder: Path, decoder: Path, samples: Path, out: Path) -> None:
    test, predictor = Samples([samples]), Predictor(encoder, decoder)
    with writing(out) as store:
        standard = predictor.decoder.standard["last"]
        store.append(
            **{name: value[None].cpu().numpy() for name, value in standard.named_buffers()}
        )
        store.attrs["clips"] = []
        for rows in in_batches(len(test.seen), BATCH, "decoding"):
            clips = test.seen[rows].tolist()
            repeats = [test.bold[np.array(test.repeats[clip][0])] for clip in clips]
            found = predictor(np.stack([predictor.average(each) for each in repeats]))
            single = predictor(np.stack([each[0] for each in repeats]), captions=False)
            store.append(**found.arrays, embedding_single=single.arrays["embedding"])
            store.attrs["clips"] += [
                {
                    "row": clip,
                    "video": test.files[test.video[clip]]["name"],
                    "number": test.numbers[clip],
                    "repeats": len(repeats[index]),
                    "caption": found.captions[index],
                    "concepts": found.concepts[index],
                }
                for index, clip in enumerate(clips)
            ]
