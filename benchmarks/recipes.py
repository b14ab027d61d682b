"""Compares recipes on the frozen simulated cohort: `python -m benchmarks.recipes FOLDER`."""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from vcflow_core.support.files import read_json

SETTINGS = Path(__file__).with_suffix(".yaml").absolute()
REPORTED_SEEDS = [1, 2, 3]


def run_seed(folder: Path, seed: int, recipes: list[str]) -> dict[str, Any]:
    """Each recipe's retrieval.json for sub1, from the real workflow."""
    targets = {name: f"results/variants/{name}/sub1/retrieval.json" for name in recipes}
    options = ["--cores", "all", "--directory", str(folder), "--configfile", str(SETTINGS)]
    chosen = ["--config", f"demo={{seed: {seed}}}", f"seed={seed}"]
    launcher = [sys.executable, "-m", "vcflow_core", "run"]
    subprocess.run([*launcher, *targets.values(), *options, *chosen], check=True)
    return {name: read_json(folder / target) for name, target in targets.items()}


def pooled(scores: list[dict[str, Any]]) -> str:
    """The mean over cohorts, with their intervals combined as independent errors."""
    values = np.array([score["value"] for score in scores])
    reach = np.array([score["ci95"] for score in scores]) - values[:, None]
    below, above = np.linalg.norm(reach, axis=0) / len(scores)
    return f"{values.mean():.3f} ({values.mean() - below:.3f} to {values.mean() + above:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a workflow folder for each seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=REPORTED_SEEDS)
    options = parser.parse_args()
    recipes = list(yaml.safe_load(SETTINGS.read_bytes())["variants"])
    found = defaultdict(list)
    for seed in options.seeds:
        for name, result in run_seed(options.folder / f"seed{seed}", seed, recipes).items():
            found[name].append(result)
    print("| recipe (simulated) | retrieval_top1 | ridge on the same inputs |\n|---|---|---|")
    for name, results in found.items():
        ours = pooled([result["metrics"]["retrieval_top1"] for result in results])
        ridge = pooled([result["baselines"]["ridge"]["retrieval_top1"] for result in results])
        print(f"| {name} | {ours} | {'' if name == 'calibrated' else ridge} |")


if __name__ == "__main__":
    main()
