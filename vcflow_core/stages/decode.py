"""Predicts each test clip with VCFlow, from the held-out subject's averaged repeats."""

from pathlib import Path

from vcflow_core.datasets.samples import Samples
from vcflow_core.linear.calibration import first_minutes
from vcflow_core.methods.predictions import predict_test
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.clips import CLIP_SECONDS


def run(
    encoder: Path,
    decoder: Path,
    test: Path,
    out: Path,
    calibration_minutes: float,
    calibration: Path | None = None,
) -> None:
    model, minutes = Vcflow(encoder, decoder), 0.0
    if calibration:
        windows, codes = first_minutes(Samples([calibration]), model.template, calibration_minutes)
        model.calibrate(windows, codes)
        minutes = len(codes) * CLIP_SECONDS / 60
    predict_test(out, model.method, Samples([test]), calibration_minutes=minutes)
