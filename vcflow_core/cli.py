"""The `vcflow` command."""

import os
import sys
from pathlib import Path


def main() -> None:
    from vcflow_core.config import PIPELINE

    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(PIPELINE / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *sys.argv[2:]])
