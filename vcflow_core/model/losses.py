"""The paper's equations, one function each."""

import math

import torch
from torch import Tensor
from torch.nn import functional

IGNORED = -100  # pads captions
# Eq. 13's schedule, as shares of the epochs: when each task's period starts, and how long it is.
PERIOD_STARTS = {"mask": 0.0, "concept": 0.2, "caption": 0.4, "motion": 0.6}
PERIOD = 0.4


def mixing_matrix(partner: Tensor, weight: Tensor) -> Tensor:
    """Eq. 9 as a matrix (B, B): row c takes λ_c of clip c and 1 - λ_c of clip m_c."""
    own = torch.eye(len(partner), device=partner.device)
    return weight[:, None] * own + (1 - weight[:, None]) * own[partner]


def mix(mixing: Tensor, samples: Tensor) -> Tensor:
    """Eq. 9 on (S, B, ...), within each subject."""
    return (mixing @ samples.flatten(2)).reshape(samples.shape)


def _unit(tokens: Tensor, batch_axes: int) -> Tensor:
    return functional.normalize(tokens.flatten(batch_axes).float(), dim=-1)


def _symmetric_cross_entropy(a: Tensor, b: Tensor, target: Tensor, temperature: float) -> Tensor:
    # At a temperature of 0.006, bfloat16 would round the logits to whole numbers.
    with torch.autocast("cuda", enabled=False):
        logits = a @ b.mT / temperature
    both_ways = logits.log_softmax(dim=-1) + logits.log_softmax(dim=-2)
    return -(target * both_ways).sum(dim=-1).mean() / 2


def bimixco(brain: Tensor, clip: Tensor, mixing: Tensor, temperature: float) -> Tensor:
    """Eq. 4 and 10, from mixed samples (S, B, ...) to their unmixed targets (B, ...)."""
    return _symmetric_cross_entropy(_unit(brain, 2), _unit(clip, 1), mixing, temperature)


def generic(semantic: Tensor, temperature: float) -> Tensor:
    """Eq. 5: symmetric InfoNCE between each subject and the next, on (S, B, ...) with S > 1."""
    unit = _unit(semantic, 2)
    same_clip = torch.eye(unit.shape[1], device=unit.device)
    return _symmetric_cross_entropy(unit[:-1], unit[1:], same_clip, temperature)


def subject(logits: Tensor, identity: Tensor) -> Tensor:
    """Eq. 6, from logits (S, B, subjects) and each subject's number (S,)."""
    labels = identity.repeat_interleave(logits.shape[1])
    return functional.cross_entropy(logits.flatten(0, 1).float(), labels)


def weighted_sum(losses: dict[str, Tensor], weights: dict[str, float]) -> Tensor:
    """Eq. 7 and 8."""
    return torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()


def prior(predicted: Tensor, clean: Tensor) -> Tensor:
    """Eq. 11 for each sample (n,): the mean squared error of its predicted CLIP tokens."""
    return (predicted.float() - clean).square().flatten(1).mean(dim=1)


def progressive_weight(epoch: int, batch: int, batches: int, start: float, period: float) -> float:
    """Eq. 12 and 13: from 1 up to 10 and back, over `period` epochs from epoch `start`."""
    position, length = (epoch - start) * batches + batch, period * batches
    return 1 + 9 * abs(math.sin(position / length * math.pi)) if 0 <= position < length else 1


def concept(logits: Tensor, present: Tensor) -> Tensor:
    """Eq. 14: cross-entropy against the `present` concepts, which share the probability."""
    target = present / present.sum(dim=-1, keepdim=True).clamp(min=1)
    return -(target * logits.float().log_softmax(dim=-1)).sum(dim=-1).mean()


def caption(logits: Tensor, words: Tensor) -> Tensor:
    """Eq. 15 for each sample (n,), from logits (n, T, vocabulary) and padded token ids (n, T)."""
    each = functional.cross_entropy(
        logits.float().mT, words, ignore_index=IGNORED, reduction="none"
    )
    return each.sum(dim=1) / (words != IGNORED).sum(dim=1)


def mask(logits: Tensor, key_object: Tensor) -> Tensor:
    """A.5's segmentation loss: binary cross-entropy at each pixel."""
    return functional.binary_cross_entropy_with_logits(logits.float(), key_object.expand_as(logits))


def motion(predicted: Tensor, latents: Tensor) -> Tensor:
    """Eq. 16, the mean absolute error of the blurry video's latents."""
    return functional.l1_loss(predicted.float(), latents.expand_as(predicted))
