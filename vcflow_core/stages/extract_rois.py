"""Keeps the vertices of the ROI scheme that have a signal."""

from pathlib import Path

from vcflow_core.fmri.bold import read_runs, write_runs
from vcflow_core.fmri.rois import extract_rois
from vcflow_core.settings import Scheme


def run(aligned: Path, out: Path, scheme: Scheme) -> None:
    write_runs(out, (extract_rois(scan, scheme) for scan in read_runs(aligned)))
