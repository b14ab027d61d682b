"""Pairs each showing of a clip with the BOLD response to it."""

from pathlib import Path

from vcflow_core.datasets.events import catalogue, presentations
from vcflow_core.datasets.run import Showing
from vcflow_core.fmri.shelf import read_run, run_stores
from vcflow_core.fmri.timing import windows
from vcflow_core.support.store import writing


def run(
    zscored: Path, out: Path, subject: str, showings: list[Showing], lag_seconds: float, window: int
) -> None:
    with writing(out) as store:
        runs, stored = [], 0
        for scan in map(read_run, run_stores(zscored).values()):
            for showing in (s for s in showings if str(s.bold) == scan.path):
                clips, times = presentations(showing)
                responses, rows = windows(scan, times, lag_seconds, window)
                store.append(bold=responses, window=stored + rows)
                stored += len(responses)
                runs.append(
                    {
                        "bold": scan.path,
                        "stimulus": str(showing.stimulus),
                        "clips": clips.tolist(),
                        "times": times.tolist(),
                    }
                )
        stimuli = {
            str(shelf.stimulus): [
                {"name": file.stem, "bytes": file.stat().st_size, "clips": count}
                for file, count in zip(shelf.files, shelf.counts, strict=True)
            ]
            for shelf in map(catalogue, sorted({showing.stimulus for showing in showings}))
        }
        store.attrs = {"subject": subject, "runs": runs, "stimuli": stimuli}
