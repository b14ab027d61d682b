"""Searching a large library, and `vcflow decode` on long scans.

`python -m benchmarks.decoding MODEL SCAN [decode's options]` repeats a scan to 900, 1,800 and
9,000 volumes, and prints the command's time and peak memory for each.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.measure import Bench, Row, timed
from vcflow_core.api import read_bold, zscore
from vcflow_core.fmri.export import write_dtseries
from vcflow_core.linear.encoding import RANK
from vcflow_core.methods.matching import search
from vcflow_core.support.store import Store, writing

POOLED, SEARCHES = 512, 256
WRITE = "from benchmarks.decoding import lengthen; import sys; lengthen(*sys.argv[1:])"


def library(bench: Bench) -> Iterator[Row]:
    clips = bench.count(100_000)
    with writing(bench.folder / "store") as store:
        signal = torch.randn(SEARCHES, RANK).numpy()
        store.append(signal=signal, precision=np.ones_like(signal), temperature=np.ones(1))
        store.append(pooled=np.zeros((SEARCHES, POOLED)))
    found = search(
        Store(bench.folder / "store"), torch.randn(clips, POOLED), torch.randn(clips, RANK)
    )
    seconds, _ = timed(list, found)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    yield Row(f"one search among {clips:,} clips, in {peak:.1f} GB", seconds / SEARCHES)


def lengthen(scan: str, volumes: str, path: str) -> None:
    data = zscore(read_bold(scan)).data
    write_dtseries(Path(path), data[np.arange(int(volumes)) % len(data)], 2)


def main(model: str, scan: str, *options: str) -> None:
    for volumes in (900, 1800, 9000):
        with tempfile.TemporaryDirectory() as folder:
            long = f"{folder}/long.dtseries.nii"
            subprocess.run([sys.executable, "-c", WRITE, scan, str(volumes), long], check=True)
            command = ["-m", "vcflow_core", "decode", model, long, "--out", folder, *options]
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)
            assert status == 0
            seconds = time.perf_counter() - start
            print(f"| {volumes} volumes | {seconds:.1f} s | {usage.ru_maxrss / 1e6:.2f} GB |")


if __name__ == "__main__":
    main(*sys.argv[1:])
