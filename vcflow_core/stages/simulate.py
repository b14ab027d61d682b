"""Writes the demo's movies, scans and run table."""

from pathlib import Path

from vcflow_core.datasets.simulation.cohort import simulate
from vcflow_core.settings import Demo


def run(table: Path, demo: Demo) -> None:
    simulate(demo, table.parent)
