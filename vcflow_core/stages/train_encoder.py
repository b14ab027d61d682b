"""Trains the Brain Model, SARA and the prior.

Pretraining (paper 4.1) is the same on other rows, with the prior off.
"""

from pathlib import Path

from vcflow_core import settings
from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.fit_encoder import train_encoder


def run(
    samples: list[Path],
    selection: Path,
    clip: list[Path],
    out: Path,
    resume: Path,
    encoder: settings.EncoderSettings,
    contrast: settings.Contrast,
    schedule: settings.Schedule,
    seed: int,
    execution: settings.Execution,
    pretrained: Path | None = None,
    half: int | None = None,
) -> None:
    """Given a `half` of the training clips, 0 or 1, it learns from that alone."""
    cohort = Cohort(TrainingSet(samples, selection))
    if half is not None:
        cohort.samples.training = cohort.samples.halves[half]
    cohort.add_targets(clip, "last")
    train_encoder(out, resume, cohort, encoder, contrast, schedule, seed, pretrained, execution)
