"""Writes a subject's quality control, as numbers and as a picture."""

from pathlib import Path

import numpy as np

from vcflow_core.evaluation.figures import draw_quality
from vcflow_core.evaluation.quality import MAPS, by_area
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.progress import log


def run(
    compared: Path,
    out: Path,
    figure: Path,
    runs: list[dict[str, str]],
    simulated: bool,
    lag_seconds: float,
) -> None:
    """`runs` has the `bold`, `stimulus` and `split` of each."""
    verdicts = read_json(compared / "runs.json")
    rows = [names | verdict for names, verdict in zip(runs, verdicts, strict=True)]
    for row in (row for row in rows if row["fault"]):
        log.warning("%s: %s", row["bold"], row["fault"])
    paths = {name: compared / f"{name}.npy" for name in MAPS}
    maps = {name: np.load(path) if path.exists() else None for name, path in paths.items()}
    draw_quality(figure, maps, rows, lag_seconds, simulated)
    areas = {name: None if values is None else by_area(values) for name, values in maps.items()}
    write_json(out, {"simulated": simulated, "lag_seconds": lag_seconds, **areas, "runs": rows})
