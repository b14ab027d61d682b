"""The losses of training by epoch, each with the loss of a guess that ignores the scan."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vcflow_core.model.switches import encoder_losses
from vcflow_core.settings import EncoderSettings
from vcflow_core.support.areas import STREAMS
from vcflow_core.support.files import read_json

PARTS = ("training", "validation")
CONTRASTIVE = ("align", "generic", *STREAMS)
Json = Mapping[str, Any]


@dataclass(frozen=True)
class Curve:
    name: str
    epochs: int
    kept: int  # the epoch
    losses: dict[str, dict[int, float]]  # by part and epoch
    chance: dict[str, float]  # by part, where there is such a level

    @property
    def top(self) -> float:
        every = [loss for part in self.losses.values() for loss in part.values()]
        return max(0.01, *every, *self.chance.values())


def training_curves(model: Path, result: Json, clips: Mapping[str, int]) -> dict[str, Any]:
    """For a fold's model and its metrics.json. `clips` counts those of each part."""
    curves = {}
    for half in ("encoder", "decoder"):
        history = read_json(model / half / "history.json")
        most = result["settings"]["training"][half]["clips"]
        batches = {part: clips[part] / math.ceil(clips[part] / most) for part in PARTS}
        names = dict.fromkeys(name for record in history for p in PARTS for name in record[p])
        curves[half] = [_curve(name, history, _chance(name, batches, result)) for name in names]
    configured = encoder_losses(EncoderSettings(**result["settings"]["encoder"]))
    trained = {curve.name for curve in curves["encoder"] if curve.losses["training"]}
    return {"curves": curves, "unpaired": "generic" in configured and "generic" not in trained}


def _curve(name: str, history: Sequence[Json], chance: dict[str, float]) -> Curve:
    kept = min(history, key=lambda record: record["validation_loss"])["epoch"]
    losses = {p: {r["epoch"]: r[p][name] for r in history if name in r[p]} for p in PARTS}
    return Curve(name, len(history), kept, losses, chance)


def _chance(name: str, batches: Mapping[str, float], result: Json) -> dict[str, float]:
    """The cross-entropy of even odds, or the squared error of a standardised target's mean."""
    if name in CONTRASTIVE:
        return {part: math.log(clips) for part, clips in batches.items()}
    concepts = result["settings"]["targets"]["labels"]["concepts"].values()
    levels = {
        "subject": math.log(len(result["trained_on"])),
        "concept": math.log(sum(map(len, concepts))),
        "mask": math.log(2),
        "prior": 1.0,
        "text": 1.0,
    }
    return {"both": levels[name]} if name in levels else {}
