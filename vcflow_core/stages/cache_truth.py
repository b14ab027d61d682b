"""Runs the metrics' pretrained models on a test stimulus, once for all subjects and variants."""

from pathlib import Path

from vcflow_core.evaluation.judges import Judges
from vcflow_core.settings import Evaluation
from vcflow_core.support.store import Store, writing


def run(clips: Path, out: Path, evaluation: Evaluation) -> None:
    frames = Store(clips)["frames"]
    with writing(out, Store(clips).attrs) as store:
        store.append(**Judges(evaluation, frames.shape[1]).features(frames))
