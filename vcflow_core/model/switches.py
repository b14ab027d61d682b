"""Which losses the settings leave on. Planning reads this too, so it imports no torch."""

from vcflow_core.settings import DecoderSettings, EncoderSettings, Linear, Prior
from vcflow_core.support.areas import STREAMS

TASKS = ("text", "caption", "concept", "mask", "motion")  # HED's


def encoder_losses(encoder: EncoderSettings) -> dict[str, float]:
    """The weight of each loss that is on."""
    off = [] if encoder.sara.enabled else ["subject", "generic"]
    off += [] if encoder.prior.enabled else ["prior"]
    return {name: weight for name, weight in encoder.losses if weight and name not in off}


def decoder_losses(decoder: DecoderSettings) -> dict[str, float]:
    """The weight of each loss that is on."""
    off = [] if decoder.hcam.enabled else list(STREAMS)
    off += [] if decoder.hed.enabled else TASKS
    return {name: weight for name, weight in decoder.losses if weight and name not in off}


def backbone(encoder: EncoderSettings) -> EncoderSettings:
    """The encoder as it is pretrained: with Eq. 7 alone, so no other part's settings matter."""
    linear = Linear(enabled=False, components=1, rank=1)
    prior = Prior(enabled=False, depth=1, timesteps=1, sampling_steps=1, condition_dropout=0)
    losses = encoder.losses.model_copy(update={"prior": 0.0, "align": encoder.losses.align or 1.0})
    return encoder.model_copy(update={"linear": linear, "prior": prior, "losses": losses})
