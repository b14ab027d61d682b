"""Writes the demo's movies, scans and run table."""

from pathlib import Path

from vcflow_core.datasets.simulation.cohort import simulate
from vcflow_core.settings import Demo
from vcflow_core.support.files import atomic


def run(out: Path, demo: Demo) -> None:
    with atomic(out) as folder:
        simulate(demo, folder)
