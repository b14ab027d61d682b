"""One cc2017 subject's 86 CIFTI runs to z-scored flat maps, against nibabel, nilearn and scipy."""

import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import nibabel
import numpy as np
from nilearn.signal import clean
from scipy.interpolate import griddata

from benchmarks.inputs import cc2017_table
from benchmarks.measure import Bench, Row, check_alike, timed, workflow
from vcflow_core import api
from vcflow_core.datasets.table import write_runs
from vcflow_core.fmri.atlas import HEMISPHERE
from vcflow_core.fmri.flatmap import SIZE, map_triangles
from vcflow_core.support.store import Rows
from vcflow_core.wiring.pipeline import Pipeline
from vcflow_core.wiring.table.data import prepare


def peer_zscore(path: Path) -> np.ndarray:
    image = nibabel.load(path)
    column = np.zeros(2 * HEMISPHERE, int)
    for name, span, model in image.header.get_axis(1).iter_structures():
        if "CORTEX" in name:
            first = HEMISPHERE * name.endswith("RIGHT")
            column[first + model.vertex] = np.arange(image.shape[1])[span]
    data = np.asarray(image.dataobj)[:, column[api.visual_vertices()]]
    trends = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(data)), 4)[:, 1:]
    return np.asarray(clean(data, detrend=False, confounds=trends, standardize="zscore_sample"))


def run(bench: Bench) -> Iterator[Row]:
    runs = cc2017_table(bench.folder, slice(bench.count(86)))
    scans = [run.bold for run in runs]
    corners, corner_columns = map_triangles()
    columns, first = np.unique(corner_columns, return_index=True)
    columns, points = columns[1:], corners.reshape(-1, 2)[first[1:]]  # without -1, off the map
    pixels = tuple(np.meshgrid(np.arange(SIZE), np.arange(SIZE)))

    def peer_flatten(data: np.ndarray) -> np.ndarray:
        return np.moveaxis(griddata(points, data[:, columns].T, pixels, fill_value=0), -1, 0)

    ours = cleaning = flattening = 0.0
    for scan in scans:
        seconds, maps = timed(lambda p: api.flat_map(api.zscore(api.read_bold(p, 2)).data), scan)
        (to_clean, data) = timed(peer_zscore, scan)
        to_flatten, their_maps = timed(peer_flatten, data)
        ours, cleaning, flattening = ours + seconds, cleaning + to_clean, flattening + to_flatten
    # Delaunay's triangles are not quite the surface's, and white noise shows every difference.
    check_alike(maps[maps != 0], their_maps[maps != 0], 0.85)
    work = f"{len(scans)} CIFTI runs"
    yield Row(
        f"{work} to flat maps, API", ours, "nibabel, nilearn, griddata", cleaning + flattening
    )

    with chdir(bench.folder):
        with open("runs.tsv", "w", encoding="utf-8") as table:
            write_runs(table, runs)
        plan = Pipeline({"runs": "runs.tsv"}).plans[""]
        stores = [prepare(plan, *each).path for each in plan.study.viewings]
        last = plan.study.viewings_of(["sub1"], "train")[-1].run.bold.absolute()
        shutil.rmtree(".snakemake")  # so that the first run's reading of every file is timed too
    seconds, _ = timed(workflow, bench.folder, *stores, "--config", "runs=runs.tsv")
    (train,) = bench.folder.glob("work/fmri/prepare/sub1_train-*")
    check_alike(Rows([train], "series")[-245:], peer_zscore(last), 0.9999)
    yield Row(f"{work} to z-scores, workflow", seconds, "nibabel, nilearn", cleaning)
