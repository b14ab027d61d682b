"""From BOLD responses to everything that the model says about each clip."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from vcflow_core.fmri.timing import average
from vcflow_core.generation.calibration import calibrate
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.training.checkpoint import TEMPLATE, TOKENIZER
from vcflow_core.training.decoder import load_decoder
from vcflow_core.training.derived import encode, weigh
from vcflow_core.training.encoder import load_encoder

BATCH = 32
LISTED = 0.15  # the probability from which a concept is reported; the likeliest always is


@dataclass
class Predictions:
    """For n clips.

    `arrays` has `latents` (n, F, 4, h, w), the blurry video; `image` (n, F, E), each frame's
    CLIP embedding; `embedding` (n, L, C), the key frame's standardised tokens; and, unless that
    task is off, `mask` (n, F, m, m).
    """

    arrays: dict[str, np.ndarray]
    captions: list[str]
    concepts: list[list[str]]  # likeliest first

    def without(self, name: str) -> "Predictions":
        return replace(self, arrays={n: a for n, a in self.arrays.items() if n != name})

    @staticmethod
    def joined(parts: Iterable["Predictions"]) -> "Predictions":
        every = list(parts)
        return Predictions(
            {n: np.concatenate([part.arrays[n] for part in every]) for n in every[0].arrays},
            [caption for part in every for caption in part.captions],
            [concepts for part in every for concepts in part.concepts],
        )


class Predictor:
    def __init__(self, encoder: Path, decoder: Path) -> None:
        self.encoder, self.decoder = load_encoder(encoder), load_decoder(decoder)
        if self.decoder.captioner:
            self.tokenizer = Tokenizer.from_file(str(decoder / TOKENIZER))
        self.template = load_file(path) if (path := encoder / TEMPLATE).exists() else {}
        self.weigh: Callable[[np.ndarray], np.ndarray] = partial(weigh, self.encoder)

    def calibrate(self, windows: np.ndarray, codes: np.ndarray) -> None:
        """From now on, takes responses to be those of the person who had these (n, K, V)."""
        assert self.encoder.linear
        known = np.isfinite(codes).all(axis=1)
        self.weigh = calibrate(self.encoder.linear, windows[known], codes[known])

    def average(self, repeats: np.ndarray) -> np.ndarray:
        """What the model reads (..., V), from the repeats' windows (repeats, ..., K, V)."""
        return self.weigh(average(repeats, float(self.decoder.signal_share)))

    @torch.no_grad()
    def __call__(self, bold: np.ndarray, captions: bool = True) -> Predictions:
        """From z-scored responses (n, 8921)."""
        decoder, texts = self.decoder, [""] * len(bold)
        tokens = encode(self.encoder, bold)
        with gpu_precision():
            found = decoder.predict(torch.as_tensor(bold, device=device()), tokens)
            if captions and decoder.captioner:
                texts = self.tokenizer.decode_batch(decoder.captioner.write(found["ventral"]))
        arrays = {
            n: v.float().cpu().numpy() for n, v in found.items() if n not in ("text", "ventral")
        }
        arrays["embedding"] = arrays["embedding"].astype(np.float16)
        names = decoder.config.concepts.names
        concepts = [
            [names[k] for k in np.argsort(-row) if row[k] >= min(LISTED, row.max())]
            for row in arrays.pop("concept", np.zeros((len(bold), 0)))
        ]
        return Predictions(arrays, [" ".join(text.split()) for text in texts], concepts)
