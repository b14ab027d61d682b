"""Detrends and z-scores each run, removing its confounds if it has any."""

from pathlib import Path

from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.shelf import read_run, run_stores, write_runs
from vcflow_core.support.digests import identity

Source = tuple[Path, Path | None]  # a run's store, and its confounds


def run(
    rois: Path,
    out: Path,
    code: list[str],
    detrend_order: int,
    columns: list[str],
    tables: dict[str, Path],
) -> None:
    def clean(source: Source) -> Bold:
        scan, table = read_run(source[0]), source[1]
        nuisance = read_confounds(table, columns, len(scan.data)) if table else None
        return zscore(scan, detrend_order, nuisance)

    sources = {scan: (store, tables.get(scan)) for scan, store in run_stores(rois).items()}
    write_runs(out, sources, clean, lambda source: [code, identity(filter(None, source[1:]))])
