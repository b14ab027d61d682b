"""Detrends and z-scores each run."""

from pathlib import Path

from vcflow_core.fmri.bold import read_runs, write_runs
from vcflow_core.fmri.clean import zscore


def run(rois: Path, out: Path, detrend_order: int) -> None:
    write_runs(out, (zscore(scan, detrend_order) for scan in read_runs(rois)))
