"""Trains the Brain Model, SARA and the prior."""

from pathlib import Path

from vcflow_core import settings
from vcflow_core.datasets.samples import Samples
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.encoder import train_encoder


def run(
    samples: list[Path],
    clip: list[Path],
    out: Path,
    resume: Path,
    encoder: settings.Encoder,
    contrast: settings.Contrast,
    validation: settings.Validation,
    schedule: settings.Schedule,
    seed: int,
    execution: settings.Execution,
    pretrained: Path | None = None,
) -> None:
    cohort = Cohort(Samples(samples), validation)
    cohort.add_targets(clip, "last")
    train_encoder(out, resume, cohort, encoder, contrast, schedule, seed, pretrained, execution)
