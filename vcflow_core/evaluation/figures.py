"""The pictures in a subject's report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vcflow_core.fmri.atlas import visual_vertices
from vcflow_core.fmri.flatmap import flat_map


def new_figure(width: float, height: float, simulated: bool) -> Figure:
    figure = Figure((width, height), dpi=100, layout="constrained")
    if simulated:
        figure.supxlabel("simulated data", color="firebrick", fontsize="medium")
    return figure


def draw_quality(
    path: Path,
    maps: Mapping[str, np.ndarray | None],
    runs: Sequence[Mapping[str, Any]],
    lag: float,
    simulated: bool,
) -> None:
    figure = new_figure(14, 3.4, simulated)
    *panels, lags = figure.subplots(1, len(maps) + 1)
    outside = flat_map(np.ones((1, len(visual_vertices()))))[0] == 0
    rows = ~outside.all(axis=1)
    for panel, (name, values) in zip(panels, maps.items(), strict=True):
        panel.set(title=name.replace("_", " "))
        panel.axis("off")
        if values is None:
            panel.text(0.5, 0.5, "nothing to compare with", ha="center")
            continue
        picture = np.ma.array(flat_map(values[None])[0], mask=outside)[rows]
        figure.colorbar(panel.imshow(picture, vmin=0, vmax=max(values.max(), 0.1)), shrink=0.7)
    compared = [run for run in runs if run["best_lag_seconds"] is not None]
    lags.axvline(lag, color="grey", linewidth=1)
    lags.scatter(
        [run["best_lag_seconds"] for run in compared],
        [run["best_agreement"] for run in compared],
        c=["firebrick" if run["out_of_sync"] else "steelblue" for run in compared],
    )
    lags.set(
        title="each run's best lag", xlabel="seconds", ylabel="agreement", xlim=(lag - 17, lag + 17)
    )
    lags.set_ylim(0, 1.1 * max([0.01, *(run["best_agreement"] for run in compared)]))
    figure.savefig(path)
