"""The training loop, for any model whose forward pass returns named losses."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from vcflow_core.errors import UserError
from vcflow_core.hardware import device, gpu_precision
from vcflow_core.model.losses import weighted_sum
from vcflow_core.progress import log, track
from vcflow_core.settings import Schedule
from vcflow_core.training.cohort import Cohort

WARM_UP = 0.1  # of the steps
# Telling the training subjects apart says nothing about how well a new one is decoded.
NOT_VALIDATED = ("subject",)


def fit(model: Any, cohort: Cohort, schedule: Schedule, seed: int) -> list[dict[str, Any]]:
    """Leaves the model at its epoch of lowest validation loss, and returns the loss history."""
    accelerator = Accelerator(cpu=device().type == "cpu")
    _standardise_targets(model.to(device()), cohort)
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    network, optimiser = accelerator.prepare(model, _adamw(trained.values(), schedule))
    held_out = cohort.draws(cohort.validation, schedule, np.random.default_rng(seed), None)

    history: list[dict[str, Any]] = []
    for epoch in range(schedule.epochs):
        random = np.random.default_rng([seed, epoch])
        draws = cohort.draws(cohort.training, schedule, random, model.config.contrast)
        network.train()
        seen = []
        for step, batch in enumerate(cohort.batches(track(draws, f"epoch {epoch + 1}"))):
            done = (epoch + (step + 0.5) / len(draws)) / schedule.epochs
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * one_cycle(done)
            with gpu_precision():
                losses = network(batch)
            weights = model.weights_at(epoch, step, len(draws), schedule.epochs)
            accelerator.backward(weighted_sum(losses, weights))
            accelerator.clip_grad_norm_(trained.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            seen.append({name: loss.detach() for name, loss in losses.items()})

        record = {"training": _means(seen), "validation": validate(model, cohort.batches(held_out))}
        _check_finite(record, epoch)
        score = validation_loss(model, record["validation"])
        if all(score < earlier["validation_loss"] for earlier in history):
            best = {name: p.detach().to("cpu", copy=True) for name, p in trained.items()}
        history.append({"epoch": epoch + 1, "validation_loss": score, **record})
        parts = ", ".join(f"{name} {loss:.3f}" for name, loss in record["validation"].items())
        log.info("epoch %d/%d: validation %.3f (%s)", epoch + 1, schedule.epochs, score, parts)
    model.load_state_dict(best, strict=False)
    return history


def one_cycle(done: float) -> float:
    """The share of the peak learning rate, when this share of training is done."""
    if done < WARM_UP:
        return done / WARM_UP
    return (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2


@torch.no_grad()
def validate(model: Any, batches: Iterable[dict[str, Tensor]]) -> dict[str, float]:
    model.eval()
    with torch.random.fork_rng([device()] if device().type == "cuda" else []), gpu_precision():
        torch.manual_seed(0)  # the prior meets the same noise each time
        return _means([model(batch) for batch in batches])


def validation_loss(model: Any, losses: dict[str, float]) -> float:
    return float(
        sum(model.weights[n] * loss for n, loss in losses.items() if n not in NOT_VALIDATED)
    )


def _adamw(parameters: Iterable[Tensor], schedule: Schedule) -> torch.optim.AdamW:
    every = list(parameters)
    groups = [
        {"params": [p for p in every if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in every if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.95), fused=True)


def _standardise_targets(model: Any, cohort: Cohort) -> None:
    """From training clips only. Each element has its own mean; each channel, its own spread."""
    parts = np.array_split(cohort.training, -(-len(cohort.training) // 64))
    for name, standardiser in model.standard.items():
        total, squares = torch.zeros(2, *standardiser.mean.shape, dtype=torch.double)
        for part in parts:
            values = torch.from_numpy(cohort.per_clip[name][part]).double()
            total, squares = total + values.sum(dim=0), squares + values.square().sum(dim=0)
        mean = total / len(cohort.training)
        variance = (squares / len(cohort.training) - mean**2).clamp(min=0)
        variance = variance.mean(dim=0) if variance.ndim == 2 else variance.mean()
        standardiser.mean.copy_(mean)
        standardiser.spread.copy_((variance + 0.01 * variance.mean() + 1e-8).sqrt())


def _means(batches: list[dict[str, Tensor]]) -> dict[str, float]:
    names = dict.fromkeys(name for losses in batches for name in losses)
    return {n: torch.stack([b[n] for b in batches if n in b]).mean().item() for n in names}


def _check_finite(record: dict[str, dict[str, float]], epoch: int) -> None:
    for losses in record.values():
        if broken := [name for name, loss in losses.items() if not math.isfinite(loss)]:
            raise UserError(
                f"training diverged: in epoch {epoch + 1} these losses were not finite: "
                f"{', '.join(broken)}. Lower this stage's `learning_rate` under `training`."
            )
