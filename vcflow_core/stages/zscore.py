"""Detrends and z-scores each run, removing its confounds if it has any."""

from pathlib import Path

from vcflow_core.fmri.bold import Bold, read_runs, write_runs
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.confounds import read_confounds


def run(
    rois: Path, out: Path, detrend_order: int, columns: list[str], tables: dict[str, Path]
) -> None:
    def clean(scan: Bold) -> Bold:
        table = tables.get(scan.path)
        nuisance = read_confounds(table, columns, len(scan.data)) if table else None
        return zscore(scan, detrend_order, nuisance)

    write_runs(out, map(clean, read_runs(rois)))
