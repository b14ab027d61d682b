"""Each stored run's agreement with the other runs that show its clips."""

from functools import partial

import numpy as np

from vcflow_core.datasets.samples import Samples, StoredRun
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.synchrony import ShownRun, Verdict, compare_runs


def series_of(samples: Samples, run: StoredRun) -> Bold:
    """Z-scored."""
    store, about = samples.stores[run.subject], samples.about(run)
    start = sum(earlier["volumes"] for earlier in store.attrs["runs"][: run.number])
    series = store["series"][start : start + about["volumes"]]
    return Bold(series.astype(np.float32), about["tr"], "")


def verdicts(samples: Samples, lag: float) -> dict[StoredRun, Verdict]:
    """Runs of betas, and runs whose clips no other run shows, get an empty verdict."""
    timed = [run for run in samples.runs if samples.about(run)["volumes"]]
    runs_of_clip = np.zeros(len(samples.video), int)
    for run in timed:
        runs_of_clip[run.clips] += 1
    shown = {
        run: ShownRun(
            run.clips, np.array(samples.about(run)["times"]), partial(series_of, samples, run)
        )
        for run in timed
        if (runs_of_clip[run.clips] > 1).any()
    }
    found = zip(shown, compare_runs(list(shown.values()), lag), strict=True)
    return dict.fromkeys(samples.runs, Verdict()) | dict(found)
