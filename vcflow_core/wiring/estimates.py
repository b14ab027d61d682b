"""A job's expected time, memory and disk, for the progress bar and for `vcflow check`.

Each is a fixed part, plus a rate for every item that passes through a model. `vcflow check --try`
measures the rates on this machine; until then they come from the tables here.
"""

import platform
from dataclasses import dataclass, replace
from pathlib import Path

from vcflow_core.settings import BASELINES, Settings
from vcflow_core.support.digests import digest
from vcflow_core.support.files import read_json
from vcflow_core.wiring import sizes
from vcflow_core.wiring.environment import CACHE
from vcflow_core.wiring.job import Job
from vcflow_core.wiring.pipeline import Pipeline


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float  # megabytes, at the peak
    disk: float = 0  # megabytes


@dataclass(frozen=True)
class Rate:
    """Of one model."""

    start: float  # seconds to import and load it
    seconds: float  # for an item
    memory: float  # megabytes, at the peak
    disk: float = 0  # megabytes for an item; in training, for the weights
    gpu_memory: float = 0

    def of(self, items: float) -> Cost:
        return Cost(self.start + items * self.seconds, self.memory, items * self.disk)


ITEMS = {
    "clip": "picture",
    "vae": "picture",
    "labels": "picture",
    "judges": "picture",
    "generator": "clip",
    "encoder": "sample",
    "prior": "sample",
    "decoder": "sample",
}
# Measured on 2 cores without bfloat16.
SMALL = {
    "clip": Rate(6, 0.07, 1700, 0.02),
    "vae": Rate(6, 0.07, 1500, 0.0005),
    "labels": Rate(7, 0.12, 1900, 0.001),
    "judges": Rate(9, 0.3, 2100, 0.007),
    "generator": Rate(6, 0.5, 1500, 0.07),
    "encoder": Rate(5, 0.002, 1100, 25),
    "prior": Rate(5, 0.001, 950, 0.026),
    "decoder": Rate(7, 0.006, 1700, 350),
}
# Not measured: from rough counts of `paper`'s operations, on a GPU that does 100 TFLOP a second.
LARGE = {
    "clip": Rate(60, 0.012, 12000, 0.29),
    "vae": Rate(20, 0.005, 3000, 0.008),
    "labels": Rate(80, 0.1, 14000, 0.01),
    "judges": Rate(30, 0.005, 5000, 0.008),
    "generator": Rate(60, 3, 14000, 4.3),
    "encoder": Rate(60, 0.016, 12000, 2400),
    "prior": Rate(30, 0.05, 6000, 0.86),
    "decoder": Rate(60, 0.016, 12000, 2400),
}
LARGE_ON_CPU = 600  # times as long

LIGHT, TORCH = Cost(1, 120, 0.05), Cost(4, 700, 0.05)  # a job that has next to nothing to do
FIXED = {
    "fetch_weights": Cost(0.5, 70),
    "check_quality": Cost(3, 220, 0.25),
    "map_cortex": Cost(15, 1600, 0.7),
    "report": Cost(4, 300, 3),
}
RESPONSE = 8921 * 4 / 1e6  # megabytes, over the visual vertices
SIMULATED_VOLUME = 0.12  # megabytes
TRAINED_SHARE = 0.9  # validation's samples take no backward pass, and its gaps none at all


def tried_file(settings: Settings) -> Path:
    """Holds the rates that were measured with these models on this machine."""
    parts = {"targets", "encoder", "decoder", "generation", "evaluation", "hardware"}
    return CACHE / f"tried-{digest([platform.node(), settings.model_dump(include=parts)])}.json"


class Estimates:
    def __init__(self, pipeline: Pipeline) -> None:
        self.study, self.settings = pipeline.study, pipeline.settings
        self.stimuli = sizes.Stimuli(pipeline.study)
        path = tried_file(self.settings)
        self.tried = {n: Rate(**r) for n, r in read_json(path).items()} if path.exists() else {}
        self.rates = _tabled(self.settings) | self.tried

    def cost(self, job: Job) -> Cost:
        return self._with_model(job) or self._without_model(job)

    def _with_model(self, job: Job) -> Cost | None:
        rates, tested = self.rates, sizes.tested(job)
        pictures, frames = self.stimuli.pictures(job), tested * self.settings.targets.frames.count
        match job.stage.name:
            case "cache_clip":
                return rates["clip"].of(pictures)
            case "cache_vae":
                return rates["vae"].of(pictures)
            case "label_clips":
                return rates["labels"].of(pictures)
            case "cache_truth":
                return rates["judges"].of(pictures)
            case "pretrain" | "train_encoder":
                return self._training(job, rates["encoder"])
            case "train_decoder":
                return self._training(job, rates["decoder"])
            case "sample_prior":
                cost = rates["prior"].of(sizes.samples(job))
                return replace(cost, disk=cost.disk + RESPONSE * sizes.samples(job))
            case "decode":
                seconds = tested * (rates["prior"].seconds + rates["decoder"].seconds)
                disk = tested * rates["prior"].disk
                return Cost(rates["decoder"].start + seconds, rates["decoder"].memory, disk)
            case "generate":
                return rates["generator"].of(tested * job.task.passes)
            case "score_frames":
                return replace(rates["judges"].of(frames), disk=LIGHT.disk)
            case "score_baselines":
                # One baseline is a constant, and decoding takes the VAE twice as long as encoding.
                each = rates["judges"].seconds + 2 * rates["vae"].seconds
                seconds = rates["judges"].start + (len(BASELINES) - 1) * frames * each
                return Cost(seconds, rates["judges"].memory, LIGHT.disk)
        return None

    def _training(self, job: Job, rate: Rate) -> Cost:
        cost = rate.of(TRAINED_SHARE * sizes.epoch(job) * job.task.passes)
        return replace(cost, disk=rate.disk)

    def _without_model(self, job: Job) -> Cost:
        base = TORCH if job.stage.needs.torch else LIGHT
        samples, clips = sizes.samples(job), self.stimuli.clips(job)
        match job.stage.name:
            case "simulate":
                own = self.study.viewings.values()
                volumes = sum(sizes.showings(viewings).total() for viewings in own)
                return Cost(3 + 0.005 * volumes, 500, SIMULATED_VOLUME * volumes)
            case "prepare":
                return Cost(1 + 0.2 * sizes.runs(job), 200, RESPONSE * samples)
            case "cut_clips":
                frames = job.task.settings["frames"]
                disk = clips * frames.count * 3 * frames.size**2 / 1e6
                return Cost(1 + 0.01 * clips, 180, disk)
            case "export_model" | "export_full_model":
                return replace(base, disk=self.rates["encoder"].disk + self.rates["decoder"].disk)
        # Any other stage streams its inputs, and writes little.
        seconds = base.seconds + 0.001 * (samples + clips) + 0.01 * sizes.tested(job)
        return FIXED.get(job.stage.name) or replace(base, seconds=seconds)


def _tabled(settings: Settings) -> dict[str, Rate]:
    slower = 1 if settings.hardware.gpus else LARGE_ON_CPU
    large = {name: replace(rate, seconds=slower * rate.seconds) for name, rate in LARGE.items()}
    if settings.preset != "small":
        return large
    return SMALL | ({"generator": large["generator"]} if settings.generation.chosen else {})


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
