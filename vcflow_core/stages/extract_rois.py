"""Keeps the vertices of the ROI scheme that have a signal."""

from pathlib import Path

from vcflow_core.fmri.rois import extract_rois
from vcflow_core.fmri.shelf import read_run, run_stores, write_runs
from vcflow_core.settings import Scheme


def run(aligned: Path, out: Path, code: list[str], scheme: Scheme) -> None:
    write_runs(
        out,
        run_stores(aligned),
        lambda store: extract_rois(read_run(store), scheme),
        lambda _: code,
    )
