"""What the encoding model says of a response, from its posterior over the training clips.

Confidence, caption, concepts and embedding are all expectations under that posterior.
Sizes: n responses, c training clips, t captions, E numbers in a pooled CLIP embedding.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from vcflow_core.fmri.atlas import columns_of
from vcflow_core.linear.encoding import EncodingModel, clip_weights
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.files import atomic, read_json, write_json

WEIGHTS, CAPTIONS = "weights.safetensors", "captions.json"
LEAST_STRUCTURE = 3.0


def structure(responses: Tensor, patterns: Tensor) -> Tensor:
    """The power (n,) of responses (n, V) within the span of the model's patterns (V, p).

    It is relative to what is expected with the vertices in random order, so it is near 1 for
    white noise and scrambled vertices, and 0 for a response that is the same everywhere.
    """
    basis = torch.linalg.qr(patterns - patterns.mean(dim=0)).Q
    centred = responses - responses.mean(dim=1, keepdim=True)
    return (centred @ basis).square().mean(dim=1) / (centred.var(dim=1) + 1e-8)


def caption_ranks(texts: Tensor, pictures: Tensor) -> Tensor:
    """(t, c): the share of the other clips that a caption fits less well than this one, by CLIP.

    From unit embeddings of the captions (t, E) and of the training clips (c, E). By raw
    similarity, a few captions that fit everything would be chosen for most responses.
    """
    order = (texts @ pictures.T).argsort(dim=1, stable=True)
    return order.argsort(dim=1) / (len(pictures) - 1)


def save_posterior(
    out: Path, model: EncodingModel, captions: Sequence[str], known: Mapping[str, Tensor]
) -> None:
    """`known` has the `window` (K,), the kept training clips' `pictures` (c, E), and all training
    clips' `seen_signals`. With captions, it has their `texts` (t, E) and the clips' `concepts`."""
    state = {name: values.contiguous() for name, values in {**model.state_dict(), **known}.items()}
    with atomic(out) as folder:
        (folder / WEIGHTS).write_bytes(save(state))
        write_json(folder / CAPTIONS, captions)


class Posterior:
    def __init__(self, folder: Path) -> None:
        state = load_file(folder / WEIGHTS)
        self.model = EncodingModel.from_state(state)
        self.window, self.pictures = state["window"], state["pictures"]
        self.seen_signals = state["seen_signals"]
        self.captions: list[str] = read_json(folder / CAPTIONS)
        if self.captions:
            self.ranks = caption_ranks(state["texts"], self.pictures)
            self.concepts = state["concepts"]
        self.areas = [columns_of([area]) for area in VISUAL_AREAS]

    @property
    def constants(self) -> dict[str, np.ndarray]:
        """All that it takes to score any candidate against the `signal` that a call gives."""
        names = "coefficients", "mean_features", "temperature"
        constants = {name: getattr(self.model, name).numpy() for name in names}
        return constants | {"seen_signals": self.seen_signals.numpy()}

    def __call__(self, bold: Tensor, repeats: Tensor) -> dict[str, Any]:
        """From plain means (n, V) of this many repeats (n,)."""
        model, signals = self.model, self.model.response_signals(bold)
        precision, candidates = model.precision(repeats), model.training_signals
        posterior = model.posterior(signals, repeats, candidates)
        weights = clip_weights(posterior, signals, precision, candidates)
        evident = structure(bold, model.patterns) > LEAST_STRUCTURE
        weights[~evident] = 1 / len(candidates)
        by_vertex = model.evidence(bold, repeats) * evident[:, None]
        found: dict[str, Any] = {
            "signal": signals,
            "precision": precision,
            "evident": evident,
            "confidence": model.confidence(signals, repeats).where(evident, 0.5),
            "pooled": weights @ self.pictures,
            "evidence": torch.stack([by_vertex[:, area].sum(dim=1) for area in self.areas], dim=1),
        }
        found = {name: values.numpy() for name, values in found.items()}
        if self.captions:
            # The caption that is likeliest to fit what was seen better than a random clip.
            found["caption"] = [self.captions[t] for t in (weights @ self.ranks.T).argmax(dim=1)]
            found["probabilities"] = (weights @ self.concepts).clamp(0, 1).numpy()
        return found
