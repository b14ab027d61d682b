"""What a job asks a cluster for: generous estimates from its input's size, doubled on retry."""

from dataclasses import dataclass, replace

from vcflow_core.settings import Hardware

SMALL_MODELS_GIGABYTES = 6  # at most, where no GPU is asked for
START_MINUTES = 20


@dataclass(frozen=True)
class Needs:
    gigabytes: float = 2  # of memory, whatever the input
    memory_per_input: float = 0  # for a stage that holds its input, where most stream it
    minutes_per_gigabyte: float = 2  # of input, in each pass over it
    torch: bool = False  # such jobs take every core, as two at once would crawl or share a GPU
    gpu: bool = False
    training: bool = False  # may use several GPUs
    divisible: bool = False  # its batches are shared between all the cards that it can see
    local: bool = False  # runs on the login node


LIGHT = Needs()
MODEL = Needs(24, minutes_per_gigabyte=30, torch=True, gpu=True)
CACHING = replace(MODEL, divisible=True)
SLOW_MODEL = replace(CACHING, minutes_per_gigabyte=240)
SCORING = Needs(24, 1, 30, torch=True, gpu=True)
TRAINING = Needs(48, minutes_per_gigabyte=3, torch=True, gpu=True, training=True)


def processes(needs: Needs, hardware: Hardware) -> int:
    return (hardware.processes or max(1, hardware.gpus)) if needs.training else 1


def request(
    needs: Needs,
    hardware: Hardware,
    input_gb: float,
    passes: float,
    attempt: int,
    timeouts: int = 0,
) -> dict[str, int]:
    """`timeouts` counts the earlier jobs that saved some of this work and ran out of time."""
    gpus = hardware.gpus if needs.training else min(hardware.gpus, 1)
    gigabytes = needs.gigabytes if gpus else min(needs.gigabytes, SMALL_MODELS_GIGABYTES)
    gigabytes = gigabytes * processes(needs, hardware) + needs.memory_per_input * input_gb
    minutes = needs.minutes_per_gigabyte * input_gb * passes / processes(needs, hardware)
    minutes *= 10 if needs.gpu and not gpus else 1
    retry = 2 ** (attempt - 1)
    minutes = (START_MINUTES + minutes) * retry * 2**timeouts
    return {
        "mem_mb": round(1000 * gigabytes * retry),
        "runtime": round(min(minutes, 60 * hardware.max_hours)),
        "gpu": gpus if needs.gpu else 0,
    }
