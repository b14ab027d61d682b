"""Lists each run, span of volumes and clip that a fold leaves out, and why."""

from pathlib import Path

from vcflow_core.datasets.samples import SELECTION
from vcflow_core.support.excluded import Excluded
from vcflow_core.support.files import read_json
from vcflow_core.support.results import excluded_table, write_table
from vcflow_core.support.store import Store

COLUMNS = ("subject", "split", "bold")


def run(
    samples: dict[str, list[Path]],
    selections: dict[str, Path],
    out: Path,
    scans: dict[str, list[list[str]]],
    simulated: bool,
) -> None:
    """All are by the part that the runs play. `scans` names each subject's runs."""
    rows = []
    for split, paths in samples.items():
        stores = [Store(path).attrs for path in paths]
        items = [
            (subject, number, item)
            for subject, store in enumerate(stores)
            for number, stored in enumerate(store["runs"])
            for item in stored["excluded"]
        ]
        if split in selections:
            items += read_json(selections[split] / SELECTION)["excluded"]
        for subject, number, item in items:
            names = stores[subject]["subject"], split, scans[split][subject][number]
            rows.append((dict(zip(COLUMNS, names, strict=True)), Excluded(**item)))
    write_table(out, excluded_table(rows, COLUMNS, out).assign(simulated=simulated))
