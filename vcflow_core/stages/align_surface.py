"""Reads a subject's scans onto the visual vertices of fs_LR 32k."""

from pathlib import Path

from vcflow_core.datasets.run import Scan
from vcflow_core.fmri.bold import write_runs
from vcflow_core.fmri.readers import read_bold
from vcflow_core.progress import track


def run(out: Path, scans: list[Scan]) -> None:
    write_runs(
        out, (read_bold(scan.bold, scan.tr, scan.surfaces) for scan in track(scans, "reading"))
    )
