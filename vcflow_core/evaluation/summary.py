"""Tables in the layout of the paper's: a row for each fold and method, then their averages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from vcflow_core.evaluation import published

PROTOCOLS = ("metrics", "published_protocol")
OURS = ("retrieval_top1", "retrieval_top1_single", "retrieval_2way", "caption_similarity")
COLUMNS = (*published.COLUMNS, *OURS, "concept_iou", "mask_iou", "motion")
Result = Mapping[str, Any]  # a metrics.json


def baseline_scores(result: Result, frames: Result, protocol: str) -> dict[str, dict[str, Any]]:
    """Each baseline's scores from baselines.json, with its retrieval scores from metrics.json."""
    return {
        name: scores[protocol] | (result["baselines"][name] if protocol == "metrics" else {})
        for name, scores in frames["baselines"].items()
    }


def _methods(
    variant: str, result: Result, baselines: Result | None, protocol: str
) -> Iterator[tuple[str, dict[str, float]]]:
    def column(scores: Mapping[str, Any], field: str = "value") -> dict[str, float]:
        return {name: score[field] for name, score in scores.items() if score[field] is not None}

    method, minutes = variant or "VCFlow", result["calibration_minutes"]
    method += f", with {round(minutes, 1):g} min of calibration" if minutes else ""
    yield method, column(result[protocol])
    if not variant:
        yield "shuffled", column(result[protocol], "shuffled")
    for name, scores in baseline_scores(result, baselines, protocol).items() if baselines else ():
        yield name, column(scores)
    on_cc2017 = (result["stimuli"], result["clips"]) == (
        published.TEST_STIMULI,
        published.TEST_CLIPS,
    )
    figures = None if minutes else published.FIGURES.get((variant, result["subject"]))
    if figures and on_cc2017 and not result["simulated"] and protocol == "published_protocol":
        theirs = "NEURONS" if variant == "subject_specific" else method
        yield f"{theirs}, in the paper", dict(zip(published.COLUMNS, figures, strict=True))


def table(results: Sequence[tuple[str, Result, Result | None]]) -> list[dict[str, object]]:
    """From each variant's name, metrics.json and, if it is to be shown, baselines.json."""
    simulated = any(result["simulated"] for _, result, _ in results)
    rows: list[dict[str, object]] = []
    for protocol in PROTOCOLS:
        found, folds = [], defaultdict(list)
        for variant, result, baselines in results:
            task = f"{','.join(result['trained_on'])}->{result['subject']}"
            for method, scores in _methods(variant, result, baselines, protocol):
                found.append((task, method, scores))
                folds[method].append(scores)
        for method, each in folds.items():
            if len(each) > 1:
                shared = set.intersection(*map(set, each))
                found.append(("average", method, {n: fmean(s[n] for s in each) for n in shared}))
        rows += [
            {"task": task, "method": method, "protocol": protocol}
            | {name: round(scores[name], 4) if name in scores else "" for name in COLUMNS}
            | {"simulated": simulated}
            for task, method, scores in found
        ]
    return rows
