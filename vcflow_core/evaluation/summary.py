"""Tables in the layout of the paper's: a row for each fold and method, then their averages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from vcflow_core.evaluation import published
from vcflow_core.evaluation.blocks import paired_test
from vcflow_core.support.files import read_json

PROTOCOLS = ("metrics", "published_protocol")
CLIP = ["video", "clip"]  # the columns of scores.tsv that name a clip
Json = Mapping[str, Any]


def score_column(protocol: str, metric: str) -> str:
    """Its name in scores.tsv."""
    return metric if protocol == "metrics" else f"published_{metric}"


def method_name(method: str) -> str:
    return "VCFlow" if method == "vcflow" else Path(method).stem


def baseline_scores(metrics: Json, frames: Json, protocol: str) -> dict[str, dict[str, Any]]:
    """Each baseline's scores from baselines.json, with its retrieval scores from metrics.json."""
    return {
        name: scores[protocol] | (metrics["baselines"][name] if protocol == "metrics" else {})
        for name, scores in frames["baselines"].items()
    }


@dataclass(frozen=True)
class Result:
    """One variant on one held-out subject."""

    variant: str  # "" for the main model
    metrics: Json
    clips: pd.DataFrame  # scores.tsv, indexed by CLIP
    baselines: Json | None

    @classmethod
    def read(cls, variant: str, metrics: Path, baselines: Path | None) -> Self:
        names = dict.fromkeys(CLIP, str)
        clips = pd.read_csv(metrics.with_name("scores.tsv"), sep="\t", converters=names)
        simpler = read_json(baselines) if baselines else None
        return cls(variant, read_json(metrics), clips.set_index(CLIP), simpler)

    @property
    def task(self) -> str:
        return f"{','.join(self.metrics['trained_on'])}->{self.metrics['subject']}"

    @property
    def name(self) -> str:
        minutes = self.metrics["calibration_minutes"]
        calibrated = f", with {round(minutes, 1):g} min of calibration" if minutes else ""
        if minutes and self.metrics["preset"] == "paper":
            calibrated += " and the linear path"  # which calibration needs, and `paper` lacks
        retrieved = ", retrieved from a library" if self.metrics["retrieved"] else ""
        return (self.variant or method_name(self.metrics["method"])) + calibrated + retrieved


def table(results: Sequence[Result]) -> pd.DataFrame:
    """Variants also get each metric's `_difference` from the main model, `_low`, `_high`, `_p`."""
    rows = pd.concat([_protocol(results, name) for name in PROTOCOLS], ignore_index=True)
    first = ["task", "method", "protocol", *published.COLUMNS]
    rows = rows.reindex(columns=list(dict.fromkeys([*first, *rows.columns]))).round(4)
    return rows.assign(simulated=any(result.metrics["simulated"] for result in results))


def _protocol(results: Sequence[Result], protocol: str) -> pd.DataFrame:
    folds = pd.DataFrame(
        {"task": result.task, "method": method, **scores}
        for result in results
        for method, scores in _methods(result, protocol)
    )
    several = folds[folds.duplicated("method", keep=False)].drop(columns="task")
    by_method = several.groupby("method", sort=False)
    averages = by_method.agg(pd.Series.mean, skipna=False).reset_index()
    rows = pd.concat([folds, averages.assign(task="average")]).assign(protocol=protocol)
    tests = pd.DataFrame(_comparisons(results, protocol))
    return rows.merge(tests, "left", ["task", "method"]) if len(tests) else rows


def _methods(result: Result, protocol: str) -> Iterator[tuple[str, dict[str, float]]]:
    def column(scores: Json, field: str = "value") -> dict[str, float]:
        return {name: score[field] for name, score in scores.items() if score[field] is not None}

    metrics = result.metrics
    yield result.name, column(metrics[protocol])
    if not result.variant:
        yield "shuffled", column(metrics[protocol], "shuffled")
    if result.baselines:
        for name, scores in baseline_scores(metrics, result.baselines, protocol).items():
            yield f"{name}, as a baseline" if name == result.name else name, column(scores)
    figures = published.FIGURES.get((result.variant, metrics["subject"]))
    if figures and protocol == "published_protocol" and _as_in_the_paper(metrics):
        theirs = published.METHODS.get(result.variant, result.variant)
        yield f"{theirs}, in the paper", dict(zip(published.COLUMNS, figures, strict=True))


def _as_in_the_paper(metrics: Json) -> bool:
    on_cc2017 = metrics["stimuli"] == published.TEST_STIMULI
    whole = metrics["clips"] == published.TEST_CLIPS
    return bool(
        on_cc2017 and whole and not (metrics["simulated"] or metrics["calibration_minutes"])
    )


def _comparisons(results: Sequence[Result], protocol: str) -> Iterator[dict[str, object]]:
    main = {result.metrics["subject"]: result for result in results if not result.variant}
    folds: dict[str, list[pd.DataFrame]] = {}
    for result in (result for result in results if result.variant):
        base = main[result.metrics["subject"]]
        shared = [name for name in result.metrics[protocol] if name in base.metrics[protocol]]
        columns = {score_column(protocol, name): name for name in shared}
        ours, theirs = result.clips[list(columns)].align(base.clips[list(columns)], join="inner")
        differences = (ours - theirs).rename(columns=columns)
        folds.setdefault(result.name, []).append(differences)
        yield {"task": result.task, "method": result.name, **_tested(differences)}
    for method, each in folds.items():
        by_clip = pd.concat(each).groupby(CLIP, sort=False).mean()
        yield {"task": "average", "method": method, **_tested(by_clip)}


def _tested(differences: pd.DataFrame) -> dict[str, float]:
    return {
        f"{metric}_{field}": value
        for metric, each in differences.items()
        for field, value in paired_test(each.to_numpy()).items()
    }
