"""Reads a subject's scans onto the visual vertices of fs_LR 32k."""

from pathlib import Path

from vcflow_core.datasets.run import Scan
from vcflow_core.fmri.formats.names import companions
from vcflow_core.fmri.formats.readers import read_bold
from vcflow_core.fmri.shelf import write_runs
from vcflow_core.support.digests import identity


def run(out: Path, code: list[str], scans: list[Scan]) -> None:
    write_runs(
        out,
        {str(scan.bold): scan for scan in scans},
        lambda scan: read_bold(scan.bold, scan.tr, scan.surfaces),
        lambda scan: [code, identity([scan.bold, *companions(scan.bold, scan.surfaces)])],
    )
