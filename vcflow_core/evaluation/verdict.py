"""How a method compares with shuffled pairs and with its rivals, for one person or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import pandas as pd

from vcflow_core.evaluation.summary import PROTOCOLS, Result, table

ALPHA = 0.05
DECIMALS = 3  # that are shown, and at which scores are level
SHUFFLED = "shuffled"
UNRANKED = "clip_pcc"  # the truth does not enter it, and a frozen video scores highest
Scores = dict[str, float]  # by method, with `shuffled`


@dataclass(frozen=True)
class Row:
    """One metric, averaged over the people."""

    metric: str
    name: str  # of the main method
    scores: Scores
    people: dict[str, Scores]
    own: list[dict[str, Any]]  # the main method's entry in each person's metrics.json

    @property
    def value(self) -> float:
        return self.scores[self.name]

    @property
    def chance(self) -> float | None:
        return fmean(own["chance"] for own in self.own) if self.own[0]["chance"] else None

    @property
    def above_shuffled(self) -> int:
        """In how many people."""
        return sum(own["p"] is not None and own["p"] < ALPHA for own in self.own)

    @property
    def rival(self) -> str | None:
        """The best of the other methods."""
        ours = (self.name, SHUFFLED, f"{self.name}, as a baseline")
        others = [name for name in self.scores if name not in ours and self.metric != UNRANKED]
        return max(others, key=self.scores.__getitem__, default=None)

    @property
    def standing(self) -> str | None:
        if not self.rival:
            return None
        lead = self.value - self.scores[self.rival]
        return "ahead of" if lead > 0 else "behind" if lead < 0 else "level with"

    @property
    def ahead(self) -> int:
        """Of the rival, in how many people."""
        rival = self.rival or self.name
        return sum(each[self.name] > each[rival] for each in self.people.values())

    def best(self, scores: Scores) -> list[str]:
        """The methods with the highest of these scores, if there are several to compare."""
        methods = {name: value for name, value in scores.items() if name != SHUFFLED}
        ranked = len(methods) > 1 and self.metric != UNRANKED
        return [name for name in methods if ranked and methods[name] == max(methods.values())]


def comparison(results: Sequence[Result]) -> dict[str, Any]:
    """By protocol, the `rows` and their `methods`; and each variant's paired `differences`."""
    results = _named_alike(results)
    every = table(results)
    main = [result for result in results if not result.variant]
    folds = every[every.task != "average"]
    subjects = {result.task: result.metrics["subject"] for result in results}
    folds = folds.assign(subject=folds.task.map(subjects))
    rows = {name: _rows(folds[folds.protocol == name], main, name) for name in PROTOCOLS}
    methods = {
        name: list(dict.fromkeys([main[0].name, *folds.method[folds.protocol == name]]))
        for name in PROTOCOLS
    }
    averages = every[(every.task == "average") & (every.protocol == "metrics")]
    variants = dict.fromkeys(result.name for result in results if result.variant)
    tested = folds[folds.protocol == "metrics"] if len(main) == 1 else averages
    differences = {
        name: _differences(tested.set_index("method").loc[name], rows["metrics"])
        for name in variants
    }
    return {"rows": rows, "methods": methods, "differences": differences, "alpha": ALPHA}


def _named_alike(results: Sequence[Result]) -> list[Result]:
    """A result's name has its minutes of calibration. One variant's folds all take their most."""
    named = []
    for result in results:
        most = max(r.metrics["calibration_minutes"] for r in results if r.variant == result.variant)
        named.append(replace(result, metrics={**result.metrics, "calibration_minutes": most}))
    return named


def _rows(folds: pd.DataFrame, main: Sequence[Result], protocol: str) -> list[Row]:
    rows = []
    for metric in main[0].metrics[protocol]:
        values = folds.pivot(index="subject", columns="method", values=metric)
        people = {r.metrics["subject"]: _shown(values.loc[r.metrics["subject"]]) for r in main}
        own = [result.metrics[protocol][metric] for result in main]
        rows.append(Row(metric, main[0].name, _shown(values.mean(skipna=False)), people, own))
    return rows


def _shown(values: Any) -> Scores:
    return dict(values.dropna().round(DECIMALS).items())


def _differences(tests: Any, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Those from the main model that the paired test supports."""
    fields = ("difference", "low", "high", "p")
    return [
        {"metric": row.metric, **{field: tests[f"{row.metric}_{field}"] for field in fields}}
        for row in rows
        if row.metric != UNRANKED and tests.get(f"{row.metric}_p", 1) < ALPHA
    ]
