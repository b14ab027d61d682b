"""What a job asks a cluster for: generous estimates from its input's size, doubled on retry."""

from dataclasses import dataclass

from vcflow_core.settings import Execution, Settings


@dataclass(frozen=True)
class Needs:
    gigabytes: float = 2  # of memory, whatever the input
    memory_per_input: float = 0  # for a stage that holds its input, where most stream it
    minutes_per_gigabyte: float = 2  # of input; for training, in each epoch
    gpu: bool = False


MODEL = Needs(24, minutes_per_gigabyte=30, gpu=True)
TRAINING = Needs(48, minutes_per_gigabyte=3, gpu=True)
NEEDS = {
    "cut_clips": Needs(minutes_per_gigabyte=60),
    "check_quality": Needs(4),
    "cache_clip": MODEL,
    "cache_vae": MODEL,
    "cache_truth": MODEL,
    "label_clips": Needs(24, minutes_per_gigabyte=240, gpu=True),
    "pretrain": TRAINING,
    "train_encoder": TRAINING,
    "train_decoder": TRAINING,
    "decode": MODEL,
    "generate": Needs(24, minutes_per_gigabyte=240, gpu=True),
    "fit_baselines": Needs(8, 0.2, 10),
    "score_baselines": Needs(24, 1, 30, gpu=True),
    "evaluate": Needs(24, 1, 10, gpu=True),
    "map_cortex": Needs(24, 1, 10, gpu=True),
}
SMALL_MODELS_GIGABYTES = 6  # in place of the above, where no GPU is asked for
START_MINUTES = 20
EPOCHS = {"pretrain": "pretrain", "train_encoder": "encoder", "train_decoder": "decoder"}


def processes(settings: Settings) -> int:
    return settings.hardware.processes or max(1, settings.hardware.gpus)


def hardware_of(rule: str, settings: Settings) -> dict[str, object]:
    """The arguments that change how a job runs, but not its result."""
    hardware = settings.hardware
    if rule in EPOCHS:
        execution = hardware.model_dump(include=set(Execution.model_fields))
        return {"processes": processes(settings), "execution": execution}
    generation = {"batch": hardware.generation_batch, "compiled": hardware.compile}
    return dict(generation) if rule == "generate" else {}


def request(rule: str, settings: Settings, input_mb: float, attempt: int) -> dict[str, int]:
    needs, gpus, input_gb = NEEDS.get(rule, Needs()), settings.hardware.gpus, input_mb / 1000
    gigabytes = needs.gigabytes if gpus else min(needs.gigabytes, SMALL_MODELS_GIGABYTES)
    minutes = needs.minutes_per_gigabyte * input_gb * (10 if needs.gpu and not gpus else 1)
    if rule in EPOCHS:
        gigabytes *= processes(settings)
        minutes *= getattr(settings.training, EPOCHS[rule]).epochs / processes(settings)
    else:
        gpus = min(gpus, 1)
    if rule == "generate":
        minutes /= settings.generation.jobs
    retry = 2 ** (attempt - 1)
    return {
        "mem_mb": round(1000 * (gigabytes + needs.memory_per_input * input_gb) * retry),
        "runtime": round((START_MINUTES + minutes) * retry),
        "gpu": gpus if needs.gpu else 0,
    }
