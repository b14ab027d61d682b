"""A method's score for any candidate clip, from its predictions store, and the search of a library.

Sizes: n predicted clips, c candidates, E numbers in a pooled CLIP embedding.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vcflow_core.linear.encoding import clip_weights, log_likelihood
from vcflow_core.linear.ridge import project, reader
from vcflow_core.methods.predictions import TILES, Match
from vcflow_core.support.store import Store, Table

BATCH = 64  # predicted clips; each has a score for every candidate
LISTED = 5  # matches for each
SURE = 0.4  # the expected cosine with what was seen, from which one clip is shown alone


def has_own_score(predictions: Store) -> bool:
    return "signal" in predictions


def candidate_signals(predictions: Store, features: Table) -> Tensor:
    """(c, D), from the candidates' CLIP `features`."""
    mean, coefficients = (
        torch.tensor(predictions[n][0]) for n in ("mean_features", "coefficients")
    )
    read = reader(features, mean.reshape(features.shape[1:]))
    return project(read, np.arange(len(features)), coefficients)


def own_scores(predictions: Store, rows: slice, candidates: Tensor) -> Tensor:
    """(n, c). Each row depends on its own response alone."""
    return log_likelihood(*_responses(predictions, rows), candidates)


def _responses(predictions: Store, rows: slice) -> tuple[Tensor, Tensor]:
    return torch.tensor(predictions["signal"][rows]), torch.tensor(predictions["precision"][rows])


def search(predictions: Store, pooled: Tensor, signals: Tensor | None) -> Iterator[Match]:
    """In a library with these `pooled` embeddings (c, E), and `candidate_signals` if it has any.

    What is shown has the highest expected similarity to what was seen. The likeliest clip is a
    poorer choice: it often evokes a like response with unlike content.
    """
    centre = pooled.mean(dim=0)
    centred = functional.normalize(pooled - centre, dim=1)
    for start in range(0, len(predictions["pooled"]), BATCH):
        rows = slice(start, start + BATCH)
        if signals is None:
            expected = torch.tensor(predictions["pooled"][rows]) - centre
            values = expected @ centred.T
        else:
            temperature = float(predictions["temperature"][0])
            values = (own_scores(predictions, rows, signals) / temperature).softmax(dim=1)
            expected = clip_weights(values, *_responses(predictions, rows), signals) @ centred
        similarity = expected @ centred.T
        mosaics = _greedy_sum(similarity, centred, TILES if len(pooled) >= TILES else 1).tolist()
        sure = (similarity.amax(dim=1) >= SURE) | (signals is None)
        shown = [tiles[:1] if one else tiles for tiles, one in zip(mosaics, sure, strict=True)]
        closest = values.topk(min(LISTED, len(pooled))).indices.tolist()
        for best, listed, row in zip(shown, closest, values, strict=True):
            known = {c: None if signals is None else float(row[c]) for c in [*listed, *best]}
            yield Match(best, known)


def _greedy_sum(similarity: Tensor, centred: Tensor, count: int) -> Tensor:
    """Clips (n, count), each the one that most raises their sum's cosine with what was seen.

    From every clip's expected cosine (n, c), and the clips' unit vectors (c, E).
    """
    chosen = similarity.argmax(dim=1, keepdim=True)
    for _ in range(count - 1):
        total = centred[chosen].sum(dim=1)
        agreement = similarity.gather(1, chosen).sum(dim=1, keepdim=True) + similarity
        power = total.square().sum(dim=1, keepdim=True) + 2 * total @ centred.T + 1
        cosine = (agreement / power.clamp(min=1e-6).sqrt()).scatter(1, chosen, -torch.inf)
        chosen = torch.cat([chosen, cosine.argmax(dim=1, keepdim=True)], dim=1)
    return chosen
