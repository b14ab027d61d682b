"""The training loop, which pretraining, the encoder and the decoder share."""

import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vcflow_core.errors import UserError
from vcflow_core.linear.statistics import target_statistics
from vcflow_core.settings import Execution, Schedule
from vcflow_core.support.progress import log, track
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.step import Step
from vcflow_core.training.update import Update

STATE = "state.pt"
WARM_UP = 0.1  # of the steps
# Telling the training subjects apart says nothing about how well a new one is decoded.
NOT_VALIDATED = ("subject",)


def fit(
    model: Any,
    cohort: Cohort,
    schedule: Schedule,
    seed: int,
    resume: Path,
    execution: Execution,
) -> list[dict[str, Any]]:
    """Leaves the model at its epoch of lowest validation loss, and returns the loss history.

    Data order and noise follow from the seed and the epoch, so a checkpoint in `resume` from the
    end of any epoch is all that a restarted job needs.
    """
    for name, standardiser in model.standard.items():
        standardiser.load_state_dict(
            target_statistics(cohort.per_clip[name], cohort.samples.training)
        )
    update = Update(model, schedule, execution)
    trained, optimiser = update.trained, update.optimiser
    held_out = cohort.draws(cohort.samples.validation, schedule, np.random.default_rng(seed), None)

    history, best = _restore(resume / STATE, model, optimiser)
    due = time.monotonic() + 60 * execution.checkpoint_minutes
    for epoch in range(len(history), schedule.epochs):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        draws = cohort.draws(cohort.samples.training, schedule, random, model.config.contrast)
        update.step.train()
        seen = []
        for index, batch in enumerate(cohort.batches(track(draws, f"epoch {epoch + 1}"))):
            done = (epoch + (index + 0.5) / len(draws)) / schedule.epochs
            weights = model.loss_weights_at(epoch, index, len(draws), schedule.epochs)
            seen.append(update(batch, weights, one_cycle(done)))

        record = {"training": _means(seen), "validation": validate(model, cohort.batches(held_out))}
        _check_finite(record, epoch)
        score = validation_loss(model, record["validation"])
        if all(score < earlier["validation_loss"] for earlier in history):
            best = {name: p.detach().to("cpu", copy=True) for name, p in trained.items()}
        history.append({"epoch": epoch + 1, "validation_loss": score, **record})
        if not update.accelerator.is_main_process:
            continue
        if time.monotonic() >= due or len(history) == schedule.epochs:
            moments = optimiser.state_dict()
            _keep(resume / STATE, weights=trained, optimiser=moments, history=history, best=best)
            due = time.monotonic() + 60 * execution.checkpoint_minutes
        parts = ", ".join(f"{name} {loss:.3f}" for name, loss in record["validation"].items())
        log.info("epoch %d/%d: validation %.3f (%s)", epoch + 1, schedule.epochs, score, parts)
    model.load_state_dict(best, strict=False)
    return history


def _keep(path: Path, **state: object) -> None:
    with (partial := path.with_suffix(".partial")).open("wb") as file:
        torch.save(state, file)
    partial.replace(path)


def _restore(path: Path, model: Any, optimiser: Any) -> tuple[list[Any], dict[str, Tensor]]:
    """The history and the best weights so far."""
    if not path.exists():
        return [], {}
    state = torch.load(path, "cpu", weights_only=True)
    model.load_state_dict(state["weights"], strict=False)
    optimiser.load_state_dict(state["optimiser"])
    log.info("resuming after epoch %d", len(state["history"]))
    return state["history"], state["best"]


def one_cycle(done: float) -> float:
    """The share of the peak learning rate, when this share of training is done."""
    if done < WARM_UP:
        return done / WARM_UP
    return (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2


@torch.no_grad()
def validate(model: Any, batches: Iterable[dict[str, Tensor]]) -> dict[str, float]:
    step = Step(model).eval()
    torch.manual_seed(0)  # the prior meets the same noise each time
    return _means([step(batch) for batch in batches])


def validation_loss(model: Any, losses: dict[str, float]) -> float:
    return float(
        sum(model.loss_weights[n] * loss for n, loss in losses.items() if n not in NOT_VALIDATED)
    )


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
