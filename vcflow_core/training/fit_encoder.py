"""Building, training and loading the encoder."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from vcflow_core import settings
from vcflow_core.fmri.flatmap import pixel_weights
from vcflow_core.linear.calibration import make_template
from vcflow_core.linear.path import fit_linear_path
from vcflow_core.model.brain import FlatPatches
from vcflow_core.model.encoder import EncoderConfig, EncoderNetwork
from vcflow_core.support.files import read_json
from vcflow_core.support.hardware import device, frozen
from vcflow_core.support.hub import locate_file
from vcflow_core.support.progress import log
from vcflow_core.training import checkpoint
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.fmri_pte import start_from_pte
from vcflow_core.training.loop import fit
from vcflow_core.training.prior_samples import weighed_responses
from vcflow_core.training.step import start_accelerator

# These belong to one cohort and its stimuli, so they do not carry over from pretraining.
NOT_INHERITED = ("identify.", "standard.")


def build_encoder(config: EncoderConfig) -> EncoderNetwork:
    columns, weights = map(torch.from_numpy, pixel_weights())
    return EncoderNetwork(config, FlatPatches(columns, weights, config.encoder.vit.patch))


def load_encoder(folder: Path) -> EncoderNetwork:
    encoder = build_encoder(EncoderConfig(**read_json(folder / checkpoint.CONFIG)))
    encoder.load_state_dict(load_file(folder / checkpoint.WEIGHTS))
    return frozen(encoder)


def train_encoder(
    out: Path,
    resume: Path,
    cohort: Cohort,
    sizes: settings.EncoderSettings,
    contrast: settings.Contrast,
    schedule: settings.Schedule,
    seed: int,
    pretrained: Path | None,
    execution: settings.Execution,
) -> None:
    torch.manual_seed(seed)
    target = cohort.per_clip["last"]
    _, lags, vertices = cohort.samples.window.shape
    _, tokens, clip_width = target.shape
    encoder = build_encoder(
        EncoderConfig(
            encoder=sizes,
            contrast=contrast,
            lags=lags,
            vertices=vertices,
            tokens=tokens,
            clip_width=clip_width,
            subjects=cohort.samples.subjects,
        )
    )
    if pretrained:
        state = load_file(pretrained / checkpoint.WEIGHTS)
        inherited = {name: t for name, t in state.items() if not name.startswith(NOT_INHERITED)}
        encoder.load_state_dict(inherited, strict=False)
    elif sizes.vit.start_from:
        start_from_pte(encoder.brain.vit, locate_file(**dict(sizes.vit.start_from)))
    if encoder.linear:
        state = fit_linear_path(cohort.samples, target, cohort.samples.training, sizes.linear)
        encoder.linear.load_state_dict(state)
        log.info("the lags of the window weigh %s", state["window"].double().numpy().round(2))
    with start_accelerator().main_process_first():
        bold = weighed_responses(resume, encoder.to(device()), cohort.samples)
    cohort.per_sample["bold"] = bold
    history = fit(encoder, cohort, schedule, seed, resume, execution)
    template = make_template(encoder.linear, cohort.samples, bold) if encoder.linear else None
    checkpoint.save(out, encoder, history, template=template)
