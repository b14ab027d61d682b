"""The last lines of a run: its main scores, what was left out, and the file to open."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from tabulate import tabulate

from vcflow_core.support.files import read_json

MAIN = (
    *("identification_top1", "identification_2way", "retrieval_top1", "retrieval_2way"),
    *("frame_50way", "video_50way", "ssim"),
)
FOR_EACH_VARIANT = 2  # of the main scores, where several variants are compared
LABELS = {"simulated": "simulated data", "retrieved": "video retrieved from a library"}
KINDS = {"run": "runs", "volumes": "spans of volumes", "clips": "sets of clips", "event": "events"}
Fold = dict[str, Any]


def ending(made: Sequence[Path], asked: Sequence[Path]) -> Iterator[str]:
    """`made` has the files that were `asked` for, and all that they come from."""
    current = sorted(path for path in made if path.parts[0] == "results" and path.exists())
    variants: dict[Path, dict[str, Fold]] = defaultdict(dict)
    for folder in dict.fromkeys(path.parent for path in current):
        if fold := _fold(folder, current):
            variants[folder.parent][folder.name] = fold
    for parent, folds in variants.items():
        yield from _scores(parent, folds, FOR_EACH_VARIANT if len(variants) > 1 else len(MAIN))
    if tables := [path for path in current if path.name == "excluded.tsv"]:
        yield left_out(tables)
    pages = [path for path in current if path.suffix == ".html"]
    yield f"Open {min(pages or asked, key=lambda path: (len(path.parts), path))}"


def _fold(folder: Path, current: Sequence[Path]) -> Fold:
    """Its scores, with the baselines' for embeddings and for frames together."""
    fold: Fold = {}
    for path in (folder / "retrieval.json", folder / "metrics.json"):
        fold |= read_json(path) if path in current else {}
    if fold and (path := folder / "baselines.json") in current:
        for name, scores in read_json(path)["baselines"].items():
            fold["baselines"][name] = scores["metrics"] | fold["baselines"].get(name, {})
    return fold


def _scores(parent: Path, folds: dict[str, Fold], most: int) -> Iterator[str]:
    every = list(folds.values())
    whose = parent / next(iter(folds)) if len(folds) == 1 else f"{parent}, mean of {len(folds)}"
    labels = [label for key, label in LABELS.items() if any(fold.get(key) for fold in every)]
    names = [name for name in MAIN if all(name in fold["metrics"] for fold in every)]
    rows = [_row(name, every) for name in names[:most]]
    yield f"\n{whose}" + (f" ({'; '.join(labels)})" if labels else "")
    headers = "", "score", "chance", "shuffled", "best baseline"
    yield tabulate(rows, headers, "plain", floatfmt=".3f", missingval="-")


def _row(name: str, folds: list[Fold]) -> list[object]:
    def average(scores: list[Fold], key: str) -> float | None:
        values = [each.get(name, {}).get(key) for each in scores]
        return None if None in values else mean(values)

    ours = [fold["metrics"] for fold in folds]
    theirs = {
        baseline: average([fold["baselines"].get(baseline, {}) for fold in folds], "value")
        for baseline in folds[0]["baselines"]
    }
    baselines = [(value, baseline) for baseline, value in theirs.items() if value is not None]
    best = "{:.3f} {}".format(*max(baselines)) if baselines else None
    return [name, *(average(ours, key) for key in ("value", "chance", "shuffled")), best]


def left_out(tables: Sequence[Path]) -> str:
    """From some folds' excluded.tsv. What several of them leave out counts once."""
    items = set()
    for table in tables:
        rows = csv.DictReader(table.read_text("utf-8").splitlines(True), delimiter="\t")
        items |= {(row["kind"], row["bold"], row["which"]) for row in rows}
    if not items:
        return "Nothing was left out."
    kinds = Counter(KINDS.get(kind, kind) for kind, *_ in items)
    counts = ", ".join(f"{kind}: {count}" for kind, count in sorted(kinds.items()))
    where = tables[0] if len(tables) == 1 else "each fold's excluded.tsv"
    return f"Left out ({counts}). The reasons are in {where}"
