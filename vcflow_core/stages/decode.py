"""Predicts each test clip from the held-out subject's averaged repeats."""

from pathlib import Path

import numpy as np

from vcflow_core.datasets.samples import Samples
from vcflow_core.generation.calibration import check_enough
from vcflow_core.generation.predict import BATCH, Predictor
from vcflow_core.support.clips import CLIP_SECONDS
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import writing
from vcflow_core.training.template import template_key


def run(
    encoder: Path,
    decoder: Path,
    samples: Path,
    out: Path,
    calibration_minutes: float,
    calibration: Path | None = None,
) -> None:
    test, predictor = Samples([samples]), Predictor(encoder, decoder)
    used = _calibrate(predictor, Samples([calibration]), calibration_minutes) if calibration else 0
    with writing(out) as store:
        standard = predictor.decoder.standard["last"]
        store.append(
            **{name: value[None].cpu().numpy() for name, value in standard.named_buffers()}
        )
        store.attrs = {"clips": [], "calibration_minutes": used}
        for rows in in_batches(len(test.seen), BATCH, "decoding"):
            clips = test.seen[rows].tolist()
            repeats = list(test.repeats_of(0, test.seen[rows]))
            found = predictor(np.stack([predictor.average(each) for each in repeats]))
            single = predictor(
                predictor.weigh(np.stack([each[0] for each in repeats])), captions=False
            )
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


def _calibrate(predictor: Predictor, watched: Samples, minutes: float) -> float:
    """On the first showings of the first clips that the others saw too. Gives the minutes used."""
    codes: dict[int, np.ndarray] = {}  # by sample
    for clip in watched.seen.tolist():
        file = watched.files[watched.video[clip]]
        theirs = predictor.template.get(template_key(file["name"], file["bytes"]))
        wanted = theirs is not None and len(codes) < minutes * 60 // CLIP_SECONDS
        if wanted and np.isfinite(code := np.asarray(theirs)[watched.numbers[clip]]).all():
            codes[watched.repeats[clip][0][0]] = code
    check_enough(len(codes))
    predictor.calibrate(watched.window[np.array(list(codes))], np.stack(list(codes.values())))
    return len(codes) * CLIP_SECONDS / 60
