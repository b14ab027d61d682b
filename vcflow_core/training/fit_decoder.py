"""Building, training and loading the decoder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import GPT2Config

from vcflow_core.fmri.atlas import columns_of
from vcflow_core.fmri.averaging import signal_share, trial_scale
from vcflow_core.linear.blend import fit_blend
from vcflow_core.linear.ridge import project, reader
from vcflow_core.model.captioner import Language
from vcflow_core.model.decoder import DecoderConfig, DecoderNetwork
from vcflow_core.model.encoder import EncoderNetwork
from vcflow_core.model.losses import IGNORED
from vcflow_core.settings import Schedule
from vcflow_core.support.files import read_json
from vcflow_core.support.hardware import frozen, gpu_precision
from vcflow_core.support.progress import log
from vcflow_core.training import checkpoint
from vcflow_core.training.cohort import Cohort, on_device
from vcflow_core.training.loop import validate, validation_loss
from vcflow_core.training.prior_samples import encode

GPT2_SIZES = ("n_embd", "n_head", "n_layer", "n_inner", "n_positions", "activation_function")
MAX_WORDS = 48  # tokens of a caption


def build_decoder(config: DecoderConfig) -> DecoderNetwork:
    streams = {name: torch.from_numpy(columns_of(areas)) for name, areas in config.scheme}
    return DecoderNetwork(config, streams)


def load_decoder(folder: Path) -> DecoderNetwork:
    decoder = build_decoder(DecoderConfig(**read_json(folder / checkpoint.CONFIG)))
    decoder.load_state_dict(load_file(folder / checkpoint.WEIGHTS))
    return frozen(decoder)


def encode_captions(
    captions: Sequence[str], cohort: Cohort, tokenizer: Tokenizer, gpt2: GPT2Config
) -> tuple[Language, np.ndarray]:
    """The vocabulary of the training captions, and every caption as padded positions in it."""
    ids = [encoding.ids[:MAX_WORDS] for encoding in tokenizer.encode_batch(list(captions))]
    end, trained = gpt2.eos_token_id, [ids[clip] for clip in cohort.samples.training]
    vocabulary = list(dict.fromkeys([end, *(token for row in trained for token in row)]))
    position = {token: index for index, token in enumerate(vocabulary)}
    words = np.full((len(ids), 1 + max(map(len, trained))), IGNORED)
    for padded, row in zip(words, ids, strict=True):
        known = [position.get(token, IGNORED) for token in row][: len(padded) - 1]
        padded[: len(known) + 1] = [*known, 0]
    sizes = {name: getattr(gpt2, name) for name in GPT2_SIZES}
    return Language(gpt2=sizes, vocabulary=vocabulary, longest=words.shape[1]), words


@torch.no_grad()
def blend_with_ridge(decoder: DecoderNetwork, cohort: Cohort) -> None:
    assert decoder.linear
    assert decoder.blend
    standard = decoder.standard["latents"]
    latents = reader(cohort.per_clip["latents"], standard.mean.cpu(), standard.spread.cpu())
    codes = partial(project, reader(cohort.per_sample["bold"]), axes=decoder.linear.axes.cpu())

    def network(samples: np.ndarray) -> torch.Tensor:
        inputs = on_device({n: torch.tensor(t[samples]) for n, t in cohort.per_sample.items()})
        with gpu_precision():
            found = decoder.eval().explicit(decoder.features(inputs["bold"], inputs["tokens"]))
        return found["motion"].flatten(1).float().cpu()

    decoder.blend.load_state_dict(fit_blend(cohort.samples, codes, network, latents))
    log.info("the linear path gives %.0f%% of the blurry video", 100 * decoder.blend.share)


def choose_signal_share(
    encoder: EncoderNetwork, decoder: DecoderNetwork, cohort: Cohort, sizes: Schedule
) -> float:
    """Whether averaged repeats decode better as they are (1) or scaled to a trial's variance.

    Both are tried on the validation clips that a training subject saw more than once.
    """
    sizes = sizes.model_copy(update={"subjects": 1})
    draws = cohort.draws(cohort.samples.validation, sizes, np.random.default_rng(0), None)
    repeated = []
    for draw in draws:
        rows = [cohort.samples.repeats[clip][draw.subjects[0]] for clip in draw.clips]
        if (count := min(map(len, rows))) > 1:
            repeated.append(replace(draw, samples=np.array([row[:count] for row in rows]).T))
    if not repeated:
        return 1.0
    bold = cohort.per_sample["bold"]
    estimate = float(np.mean([signal_share(bold[draw.samples]) for draw in repeated]))

    def loss(share: float) -> float:
        def batch(index: int) -> dict[str, torch.Tensor]:
            repeats = bold[repeated[index].samples]
            mean = repeats.mean(axis=0) / trial_scale(len(repeats), share)
            averaged = {"bold": torch.from_numpy(mean)[None], "tokens": encode(encoder, mean)[None]}
            return on_device(cohort.read(repeated[index]) | averaged)

        return validation_loss(decoder, validate(decoder, map(batch, range(len(repeated)))))

    losses = {share: loss(share) for share in (1.0, estimate)}
    log.info(
        "averaged repeats: validation %.3f as they are, %.3f rescaled", losses[1], losses[estimate]
    )
    return min(losses, key=losses.__getitem__)
