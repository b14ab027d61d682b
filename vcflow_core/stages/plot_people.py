"""Tabulates and plots the scores against the number of training people."""

from pathlib import Path

import pandas as pd

from vcflow_core.evaluation.figures import new_figure
from vcflow_core.evaluation.summary import method_name
from vcflow_core.support.files import read_json
from vcflow_core.support.results import write_table

PLOTTED = ("identification_top1", "identification_2way", "retrieval_2way")


def run(
    scores: list[Path],
    out: Path,
    figure: Path,
    folds: list[tuple[int, str]],
    method: str,
    simulated: bool,
) -> None:
    """`folds` has the number of training people and the held-out subject behind each score."""
    rows = []
    for (people, subject), path in zip(folds, scores, strict=True):
        found = read_json(path / "scores.json")
        methods = {method_name(method): found["metrics"], "ridge": found["baselines"]["ridge"]}
        for name, metrics in methods.items():
            values = {metric: round(score["value"], 4) for metric, score in metrics.items()}
            rows.append({"people": people, "subject": subject, "method": name, **values})
    table = pd.DataFrame(rows)
    write_table(out, table.assign(simulated=simulated))

    picture, counts = new_figure(11, 3.4, simulated), table.people.unique()
    for panel, metric in zip(picture.subplots(1, len(PLOTTED)), PLOTTED, strict=True):
        for label, own in table.groupby("method", sort=False):
            panel.plot(own.groupby("people")[metric].mean(), "o-", label=label)
        panel.axhline(found["metrics"][metric]["chance"], color="grey", label="chance")
        panel.set(title=metric, xlabel="training people", xscale="log")
        panel.minorticks_off()
        panel.set_xticks(counts, counts)
    picture.axes[0].legend()
    picture.savefig(figure)
