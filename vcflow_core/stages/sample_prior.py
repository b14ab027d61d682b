"""Runs the frozen encoder on every training sample, once for all the decoders that follow it."""

from pathlib import Path

from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.support.files import atomic
from vcflow_core.training.fit_encoder import load_encoder
from vcflow_core.training.prior_samples import prior_samples, weighed_responses


def run(encoder: Path, samples: list[Path], selection: Path, out: Path) -> None:
    frozen = load_encoder(encoder)
    with atomic(out) as folder:
        prior_samples(
            folder, frozen, weighed_responses(folder, frozen, TrainingSet(samples, selection))
        )
