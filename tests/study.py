"""A small simulated study with tiny models, and running the real `snakemake` on it.

`python tests/study.py FOLDER` writes one, for trying the workflow in a minute or two.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from vcflow_core.config import load_settings, merge

ROOT = Path(__file__).parents[1]
SNAKEMAKE = [str(Path(sys.executable).with_name("snakemake")), "-s", str(ROOT / "Snakefile")]
DATA = "my data/é's {scans} $HOME"
QUICK = {"epochs": 5, "clips": 8, "learning_rate": 0.01}
SIZES = {
    "encoder": {
        "width": 16,
        "heads": 2,
        "linear": {"components": 32, "rank": 8},
        "vit": {"patch": 64, "width": 16, "heads": 2},
    },
    "decoder": {
        "code_width": 8,
        "captions": {"batches": 1},
        "hcam": {"stream_tokens": 4, "stream_width": 4},
        "hed": {"channels": 8},
    },
    "training": {"pretrain": QUICK, "encoder": QUICK, "decoder": QUICK},
}
COHORT = {
    "train": {"clips": 42, "repeats": 2},
    "test": {"clips": 12, "repeats": 2},
    "pretrain": {"subjects": 2, "images": 12},
}


def with_root():
    """The environment in which a script here can import `benchmarks`, as the tests do."""
    return os.environ | {"PYTHONPATH": str(ROOT)}


def write_study(folder, models):
    from vcflow_core.datasets.simulation.cohort import simulate

    (folder / DATA).mkdir(parents=True)
    simulate(load_settings({"demo": COHORT}).demo, folder / DATA)
    settings = merge(merge(SIZES, models), {"runs": f"{DATA}/runs.tsv"})
    (folder / "study.yaml").write_text(yaml.safe_dump(settings))


def made(folder, stage):
    """The distinct outputs of a stage."""
    return sorted(folder.glob(f"work/*/{stage}/made/*"))


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, dtype={"clip": str})


def command(folder, *targets, settings=None, options=()):
    files = [folder / "study.yaml"] if (folder / "study.yaml").exists() else []
    if settings:
        (folder / "changed.yaml").write_text(yaml.safe_dump(settings))
        files.append(folder / "changed.yaml")
    configured = ["--configfile", *map(str, files)] if files else []
    return [
        *SNAKEMAKE,
        "--directory",
        str(folder),
        *configured,
        *options,
        "--cores",
        "8",
        "--",
        *targets,
    ]


def snakemake(folder, *targets, fails=False, **how):
    """Its terminal output. No venv is activated, and the hub is out of reach."""
    done = subprocess.run(
        command(folder, *targets, **how),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
    )
    assert (done.returncode != 0) == fails, done.stdout[-6000:]
    return done.stdout


def planned(folder, *targets, settings=None):
    """How many jobs of each rule would run."""
    output = snakemake(folder, *targets, settings=settings, options=["--dry-run"])
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


if __name__ == "__main__":
    sys.path.append(str(ROOT))
    import tiny

    where = Path(sys.argv[1]).absolute()
    write_study(where, tiny.small_models(where / "models"))
