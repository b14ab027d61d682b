"""Fits the baselines or a user's own method, and predicts for everyone whom the fold leaves out."""

from pathlib import Path

from vcflow_core.datasets.samples import Samples, TrainingSet
from vcflow_core.methods.fitting import fit_method
from vcflow_core.methods.fold import Fold
from vcflow_core.methods.predictions import predict_test
from vcflow_core.support.files import atomic


def run(
    samples: list[Path],
    selection: Path,
    clip: list[Path],
    vae: list[Path],
    test: list[Path],
    out: Path,
    methods: list[str],
    concepts: list[str],
    mask_size: int,
    seed: int,
) -> None:
    """The predictions of method i for person j go to the store `i-j`."""
    fold = Fold(TrainingSet(samples, selection), clip, vae)
    order = fold.samples.detrend_order
    with atomic(out) as folder:
        for i, name in enumerate(methods):
            method = fit_method(name, fold, concepts, mask_size, seed)
            for j, path in enumerate(test):
                predict_test(
                    folder / f"{i}-{j}", method, Samples([path], (), order), calibration_minutes=0
                )
