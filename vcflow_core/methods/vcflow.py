"""VCFlow itself as a method: the trained encoder and decoder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from vcflow_core.fmri.averaging import trial_scale
from vcflow_core.linear.calibration import calibrate
from vcflow_core.methods.predictions import Method, Responses
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.training.checkpoint import TEMPLATE, TOKENIZER
from vcflow_core.training.fit_decoder import load_decoder
from vcflow_core.training.fit_encoder import load_encoder
from vcflow_core.training.prior_samples import encode, weigh

BATCH = 32


class Vcflow:
    def __init__(self, encoder: Path, decoder: Path) -> None:
        self.encoder, self.decoder = load_encoder(encoder), load_decoder(decoder)
        if self.decoder.captioner:
            self.tokenizer = Tokenizer.from_file(str(decoder / TOKENIZER))
        self.template = load_file(path) if (path := encoder / TEMPLATE).exists() else {}
        self.weigh: Callable[[np.ndarray], np.ndarray] = partial(weigh, self.encoder)

    @property
    def method(self) -> Method:
        standard = self.decoder.standard["last"].named_buffers()
        constants = {name: values.cpu().numpy() for name, values in standard}
        return Method(self.predict, constants, self.decoder.config.concepts.names)

    def calibrate(self, windows: np.ndarray, codes: np.ndarray) -> None:
        """Aligns later responses as those of the person who had these (n, K, V)."""
        assert self.encoder.linear
        known = np.isfinite(codes).all(axis=1)
        self.weigh = calibrate(self.encoder.linear, windows[known], codes[known])

    def inputs(self, responses: Responses) -> np.ndarray:
        """What the networks read, (n, V)."""
        scale = trial_scale(responses.repeats, float(self.decoder.signal_share))
        return self.weigh(responses.windows / scale[:, None, None])

    def predict(self, responses: Responses) -> dict[str, Any]:
        bold = self.inputs(responses)
        parts = [self._predict(bold[at : at + BATCH]) for at in range(0, len(bold), BATCH)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @torch.no_grad()
    def _predict(self, bold: np.ndarray) -> dict[str, Any]:
        decoder = self.decoder
        tokens = encode(self.encoder, bold)
        with gpu_precision():
            found = decoder.predict(torch.as_tensor(bold, device=device()), tokens)
            ventral = found.pop("ventral")
            words = decoder.captioner and decoder.captioner.write(ventral)
        arrays: dict[str, Any] = {name: v.float().cpu().numpy() for name, v in found.items()}
        if words:
            texts = self.tokenizer.decode_batch(words)
            arrays["caption"] = [" ".join(text.split()) for text in texts]
        return arrays
