"""From BOLD responses to everything that the model says about each clip."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from vcflow_core.fmri.timing import average
from vcflow_core.hardware import device, gpu_precision
from vcflow_core.training.decoder import TOKENIZER, encode, load_decoder
from vcflow_core.training.encoder import load_encoder

BATCH = 32
LISTED = 0.15  # the probability from which a concept is reported; the likeliest always is


@dataclass
class Predictions:
    """For n clips.

    `arrays` has `latents` (n, F, 4, h, w), the blurry video; `image` (n, E), the key frame's
    CLIP embedding; `embedding` (n, L, C), its standardised tokens; and, unless that task is
    off, `mask` (n, F, m, m).
    """

    arrays: dict[str, np.ndarray]
    captions: list[str]
    concepts: list[list[str]]  # likeliest first


class Predictor:
    def __init__(self, encoder: Path, decoder: Path) -> None:
        self.encoder, self.decoder = load_encoder(encoder), load_decoder(decoder)
        if self.decoder.captioner:
            self.tokenizer = Tokenizer.from_file(str(decoder / TOKENIZER))

    def average(self, repeats: np.ndarray) -> np.ndarray:
        return average(repeats, float(self.decoder.signal_share))

    @torch.no_grad()
    def __call__(self, bold: np.ndarray, captions: bool = True) -> Predictions:
        """From z-scored responses (n, 8921)."""
        decoder, texts = self.decoder, [""] * len(bold)
        tokens = encode(self.encoder, bold)
        with gpu_precision():
            found = decoder.predict(torch.as_tensor(bold, device=device()), tokens)
            if captions and decoder.captioner:
                texts = self.tokenizer.decode_batch(decoder.captioner.write(found["text"]))
        arrays = {name: values.float().cpu().numpy() for name, values in found.items()}
        arrays.pop("text", None)
        arrays["embedding"] = arrays["embedding"].astype(np.float16)
        names = decoder.config.concepts.names
        concepts = [
            [names[k] for k in np.argsort(-row) if row[k] >= min(LISTED, row.max())]
            for row in arrays.pop("concept", np.zeros((len(bold), 0)))
        ]
        return Predictions(arrays, [" ".join(text.split()) for text in texts], concepts)
