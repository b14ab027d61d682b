"""The video metrics, by the paper's text and by the code behind the published tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vcflow_core.evaluation import pixels
from vcflow_core.evaluation.blocks import score_in_blocks
from vcflow_core.evaluation.nway import n_way
from vcflow_core.stimuli.pixels import resize, to_pixels
from vcflow_core.support.store import Table

Features = Mapping[str, np.ndarray]
# How many of the truth's classes count as right, and the SSIM that is used.
PROTOCOLS = {"metrics": (1, pixels.ssim), "published_protocol": (3, pixels.published_ssim)}
PCC_NOTE = "The truth does not enter this score, so shuffling cannot move it. A frozen video has 1."


def clip_pcc(embeddings: np.ndarray, adjacent_only: bool) -> np.ndarray:
    """The mean cosine (n,) between the frames of each clip, from unit vectors (n, F, E)."""
    cosines = embeddings @ embeddings.mT
    first, second = np.triu_indices(embeddings.shape[1], 1)
    chosen = second - first == 1 if adjacent_only else slice(None)
    return np.asarray(cosines[:, first[chosen], second[chosen]].mean(axis=1))


def score_clips(
    decoded: Table, truth: Table, decoded_features: Features, truth_features: Features
) -> dict[str, dict[str, Any]]:
    """Both protocols, for uint8 clips (n, F, H, W, 3). Pixels are compared at the smaller size."""
    size = np.minimum(decoded.shape[2:4], truth.shape[2:4]).tolist()

    def pair_scores(rows: np.ndarray) -> dict[str, np.ndarray]:
        ours, true = (
            resize(to_pixels(clips[rows]), size).unflatten(0, (len(rows), -1)).contiguous()
            for clips in (decoded, truth)
        )
        psnr = pixels.psnr(ours, true).cpu().numpy()
        found: dict[str, np.ndarray] = {}
        for protocol, (top, ssim) in PROTOCOLS.items():
            scores = {}
            for level in ("frame", "video"):
                for ways in (50, 2):
                    each = n_way(
                        decoded_features[level][rows], truth_features[level][rows], ways, top
                    )
                    scores[f"{level}_{ways}way"] = each.reshape(len(rows), len(rows), -1).mean(
                        axis=2
                    )
            smooth = clip_pcc(decoded_features["clip"][rows], protocol == "metrics")
            scores |= {
                "ssim": ssim(ours, true).cpu().numpy(),
                "psnr": psnr,
                "clip_pcc": smooth[:, None],
            }
            found |= {f"{protocol}.{name}": values for name, values in scores.items()}
        return found | {"metrics.motion": pixels.motion(ours, true).cpu().numpy()}

    report: dict[str, dict[str, Any]] = {protocol: {} for protocol in PROTOCOLS}
    for key, score in score_in_blocks(len(truth), pair_scores).items():
        protocol, name = key.split(".")
        report[protocol][name] = score
    for protocol, scores in report.items():
        true_value = clip_pcc(truth_features["clip"], protocol == "metrics").mean()
        scores["clip_pcc"] |= {"truth": float(true_value), "note": PCC_NOTE}
    return report
