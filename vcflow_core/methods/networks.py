"""VCFlow's trained encoder and decoder, from responses to predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.training.checkpoint import TOKENIZER
from vcflow_core.training.fit_decoder import load_decoder
from vcflow_core.training.fit_encoder import load_encoder
from vcflow_core.training.prior_samples import encode

BATCH = 32


class Networks:
    def __init__(self, encoder: Path, decoder: Path) -> None:
        self.encoder, self.decoder = load_encoder(encoder), load_decoder(decoder)
        if self.decoder.captioner:
            self.tokenizer = Tokenizer.from_file(str(decoder / TOKENIZER))

    def __call__(self, bold: np.ndarray, captions: bool) -> dict[str, Any]:
        """From responses (n, V) with the variance of a single trial."""
        parts = [self._batch(bold[at : at + BATCH], captions) for at in range(0, len(bold), BATCH)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @torch.no_grad()
    def _batch(self, bold: np.ndarray, captions: bool) -> dict[str, Any]:
        decoder = self.decoder
        tokens = encode(self.encoder, bold)
        with gpu_precision():
            found = decoder.predict(torch.as_tensor(bold, device=device()), tokens)
            ventral = found.pop("ventral")
            words = decoder.captioner.write(ventral) if captions and decoder.captioner else None
        arrays: dict[str, Any] = {name: v.float().cpu().numpy() for name, v in found.items()}
        if words:
            texts = self.tokenizer.decode_batch(words)
            arrays["caption"] = [" ".join(text.split()) for text in texts]
        return arrays
