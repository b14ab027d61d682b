"""Every metric, by the paper's text and by the code behind the published tables.

A metric is a function and a row of METRICS. The function takes what it `reads` of g decoded clips
and of g true ones, and scores every decoded clip against every true clip, as (g, g).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from vcflow_core.evaluation import pixels, retrieval
from vcflow_core.evaluation.blocks import Score, score_in_blocks
from vcflow_core.evaluation.nway import n_way
from vcflow_core.stimuli.pixels import resize, to_pixels
from vcflow_core.support.store import Table

PCC_NOTE = "The truth does not enter this score, so shuffling cannot move it. A frozen video has 1."


@dataclass(frozen=True)
class Metric:
    name: str
    reads: str  # `pixels`, a judge's features, a label, or a similarity with all true clips
    score: Callable[[Any, Any], Any]
    chance: Callable[[int], float] | None = None  # from the number of clips


def _n_way_metrics(top: int) -> list[Metric]:
    """`top` of the truth's classes count as right."""

    def score(decoded: np.ndarray, truth: np.ndarray, ways: int) -> np.ndarray:
        each_frame = n_way(decoded, truth, ways, top).reshape(len(decoded), len(truth), -1)
        return np.asarray(each_frame.mean(axis=2))

    def metric(level: str, ways: int) -> Metric:
        chance = top / (top + ways - 1)
        return Metric(f"{level}_{ways}way", level, partial(score, ways=ways), lambda _: chance)

    return [metric(level, ways) for level in ("frame", "video") for ways in (50, 2)]


def clip_pcc(embeddings: np.ndarray, _: object = None, *, adjacent: bool) -> np.ndarray:
    """The mean cosine (g, 1) between the frames of each clip, from unit vectors (g, F, E)."""
    cosines = embeddings @ embeddings.mT
    first, second = np.triu_indices(embeddings.shape[1], 1)
    chosen = second - first == 1 if adjacent else slice(None)
    return np.asarray(cosines[:, first[chosen], second[chosen]].mean(axis=1, keepdims=True))


def iou(decoded: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Intersection over union of what is over one half; 1 where both are empty."""
    ours, true = (
        (each.reshape(len(each), -1) > 0.5).astype(np.float32) for each in (decoded, truth)
    )
    both = np.inner(ours, true)
    either = ours.sum(axis=1)[:, None] + true.sum(axis=1) - both
    return np.where(either > 0, both / either.clip(min=1), 1)


METRICS = {
    "metrics": [
        *_n_way_metrics(top=1),
        Metric("ssim", "pixels", pixels.ssim),
        Metric("psnr", "pixels", pixels.psnr),
        Metric("clip_pcc", "clip", partial(clip_pcc, adjacent=True)),
        Metric("motion", "pixels", pixels.motion),
        Metric("retrieval_top1", "retrieval", retrieval.top1, lambda clips: 1 / clips),
        Metric("retrieval_2way", "retrieval", retrieval.two_way, lambda _: 0.5),
        Metric("retrieval_top1_single", "single", retrieval.top1, lambda clips: 1 / clips),
        Metric("identification_top1", "identification", retrieval.top1, lambda clips: 1 / clips),
        Metric("identification_2way", "identification", retrieval.two_way, lambda _: 0.5),
        Metric("caption_similarity", "caption", np.inner),
        Metric("concept_iou", "concepts", iou),
        Metric("mask_iou", "mask", iou),
    ],
    "published_protocol": [
        *_n_way_metrics(top=3),
        Metric("ssim", "pixels", pixels.published_ssim),
        Metric("psnr", "pixels", pixels.psnr),
        Metric("clip_pcc", "clip", partial(clip_pcc, adjacent=False)),
    ],
}


def score_clips(
    decoded: Mapping[str, Table], truth: Mapping[str, Table]
) -> dict[str, dict[str, Score]]:
    """By protocol, each metric that reads something that the decoded clips have.

    `pixels` are uint8 (n, F, H, W, 3), and are compared at the smaller of the two sizes.
    """
    clips = len(next(iter(decoded.values())))
    chosen = {
        f"{protocol}.{metric.name}": metric
        for protocol, metrics in METRICS.items()
        for metric in metrics
        if metric.reads in decoded
    }

    def pair_scores(rows: np.ndarray) -> dict[str, np.ndarray]:
        pairs: dict[str, Any] = {name: (decoded[name][rows], truth[name][rows]) for name in decoded}
        if "pixels" in pairs:
            pairs["pixels"] = _at_one_size(*pairs["pixels"])
        scores = {key: metric.score(*pairs[metric.reads]) for key, metric in chosen.items()}
        return {key: torch.as_tensor(values).cpu().numpy() for key, values in scores.items()}

    found: dict[str, dict[str, Score]] = {protocol: {} for protocol in METRICS}
    for key, score in score_in_blocks(clips, pair_scores).items():
        metric = chosen[key]
        score["chance"] = metric.chance and metric.chance(clips)
        if metric.name == "clip_pcc":
            score |= {"truth": float(metric.score(truth["clip"], None).mean()), "note": PCC_NOTE}
        found[key.partition(".")[0]][metric.name] = score
    return found


def _at_one_size(decoded: np.ndarray, truth: np.ndarray) -> list[torch.Tensor]:
    size = np.minimum(decoded.shape[2:4], truth.shape[2:4]).tolist()
    scaled = (resize(to_pixels(clips), size) for clips in (decoded, truth))
    return [pixels.unflatten(0, decoded.shape[:2]).contiguous() for pixels in scaled]
