"""Runs the frozen encoder on every training sample, once for all the decoders that follow it.

An encoder predicts its own training clips better than any new clip, so a decoder that trained on
those tokens would trust them too much. With cross-fitting, each half of the training clips gets
its tokens from an encoder that was trained on the other half.
"""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.progress import in_batches, log
from vcflow_core.support.store import Store, writing
from vcflow_core.training.fit_encoder import load_encoder
from vcflow_core.training.prior_samples import TOKENS, encode, weigh, weighed_responses

BATCH = 64
COMPARED = 256  # samples at most, of the training and of the validation clips


def run(
    encoder: Path,
    samples: list[Path],
    selection: Path,
    clip: list[Path],
    out: Path,
    halves: list[Path] | None = None,
) -> None:
    learnt = TrainingSet(samples, selection)
    whole, *partial = encoders = [load_encoder(folder) for folder in [encoder, *(halves or [])]]
    source = np.zeros(len(learnt.bold), int)  # each sample's encoder
    for number, clips in enumerate(learnt.halves[::-1] if partial else [], 1):
        source[learnt.of(clips)[0]] = number

    with atomic(out) as folder:
        bold = weighed_responses(folder, whole, learnt)

        def tokens(rows: np.ndarray, number: int) -> np.ndarray:
            # Each encoder has its own weights for the window.
            responses = weigh(encoders[number], learnt.window[rows]) if number else bold[rows]
            return encode(encoders[number], responses).half().cpu().numpy()

        with writing(folder / TOKENS) as store:
            for some in in_batches(len(source), BATCH, "sampling the prior"):
                rows, numbers = np.arange(some.start, some.stop), source[some]
                found = [tokens(rows[numbers == n], n) for n in np.unique(numbers)]
                store.append(values=np.concatenate(found)[numbers.argsort(kind="stable").argsort()])

        def accuracy(clips: np.ndarray) -> float:
            """The mean cosine between the stored tokens and the true ones."""
            rows, places = learnt.of(clips)
            some = np.linspace(0, len(rows) - 1, min(len(rows), COMPARED)).astype(int)
            true = torch.tensor(learnt.targets(clip, "last")[clips[places[some]]])
            stored = torch.tensor(Store(folder / TOKENS)["values"][rows[some]]).float()
            true = whole.standard["last"].cpu()(true)
            return float(functional.cosine_similarity(stored.flatten(1), true.flatten(1)).mean())

        cosines = {"training": accuracy(learnt.training), "validation": accuracy(learnt.validation)}
        log.info(
            "cosine with the true tokens: %(training).3f, and %(validation).3f held out", cosines
        )
        write_json(folder / "cosines.json", cosines)
