"""VCFlow itself as a method: the trained networks, and the encoding model beside them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from safetensors.numpy import load_file

from vcflow_core.fmri.averaging import trial_scale
from vcflow_core.linear.calibration import TEMPLATE, Calibration, calibrate
from vcflow_core.linear.posterior import Posterior
from vcflow_core.methods.predictions import Method, Responses

if TYPE_CHECKING:
    from vcflow_core.methods.networks import Networks

LIKELY = 0.5  # the probability from which a concept is listed
LIKELY_AMONG_ALL = 0.15  # the same for HED, whose concepts share one probability


class Vcflow:
    def __init__(self, encoder: Path, decoder: Path, encoding: Path | None = None) -> None:
        """A model folder of format 1 has no `encoding`."""
        self._folders = encoder, decoder
        self.posterior = Posterior(encoding) if encoding else None
        self.template = load_file(path) if (path := encoder / TEMPLATE).exists() else {}
        self.calibration: Calibration | None = None

    @cached_property
    def networks(self) -> "Networks":
        """Loaded on first use, since their libraries take seconds to import."""
        from vcflow_core.methods.networks import Networks

        return Networks(*self._folders)

    @property
    def _labels_by_posterior(self) -> bool:
        return bool(self.posterior and self.posterior.captions)

    def method(self, concepts: list[str], video: bool = True) -> Method:
        """Without `video`, the networks run only if captions and concepts come from them."""
        constants = self.posterior.constants if self.posterior else {}
        likely = LIKELY if self._labels_by_posterior else LIKELY_AMONG_ALL
        if not video and self._labels_by_posterior:
            return Method(self._read, constants, concepts, likely)
        standard = self.networks.decoder.standard["last"].named_buffers()
        constants |= {name: values.cpu().numpy() for name, values in standard}
        return Method(self.predict, constants, concepts, likely)

    def calibrate(self, windows: np.ndarray, codes: np.ndarray) -> None:
        """Aligns later responses as those of the person who had these (n, K, V)."""
        linear = self.networks.encoder.linear
        assert linear
        known = np.isfinite(codes).all(axis=1)
        self.calibration = calibrate(linear, windows[known], codes[known])

    def weigh(self, windows: np.ndarray) -> np.ndarray:
        """One response (..., V) from those at each lag (..., K, V)."""
        if self.calibration:
            return self.calibration(windows)
        if self.posterior:
            return np.asarray((self.posterior.window[:, None] * torch.tensor(windows)).sum(dim=-2))
        encoder = self.networks.encoder
        return encoder.weigh(torch.tensor(windows).to(next(encoder.parameters()))).cpu().numpy()

    def predict(self, responses: Responses) -> dict[str, Any]:
        scale = trial_scale(responses.repeats, float(self.networks.decoder.signal_share))
        bold = self.weigh(responses.windows / scale[:, None, None])
        return self.networks(bold, not self._labels_by_posterior) | self._read(responses)

    def _read(self, responses: Responses) -> dict[str, Any]:
        if not self.posterior:
            return {}
        bold = torch.tensor(self.weigh(responses.windows))
        return self.posterior(bold, torch.tensor(responses.repeats))
