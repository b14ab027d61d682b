"""Predicts each test clip with VCFlow, from the held-out subject's averaged repeats."""

from pathlib import Path

from vcflow_core.datasets.samples import Samples, chosen_order
from vcflow_core.linear.calibration import first_minutes
from vcflow_core.methods.predictions import predict_test
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.clips import CLIP_SECONDS


def run(
    encoder: Path,
    decoder: Path,
    encoding: Path,
    selection: Path,
    test: Path,
    out: Path,
    concepts: list[str],
    calibration_minutes: float,
    calibration: Path | None = None,
) -> None:
    model, order = Vcflow(encoder, decoder, encoding), chosen_order(selection)
    minutes = 0.0
    if calibration:
        watched = Samples([calibration], (), order)
        windows, codes = first_minutes(watched, model.template, calibration_minutes)
        model.calibrate(windows, codes)
        minutes = len(codes) * CLIP_SECONDS / 60
    predict_test(
        out, model.method(concepts), Samples([test], (), order), calibration_minutes=minutes
    )
