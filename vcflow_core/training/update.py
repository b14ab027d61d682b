"""One optimiser step. Nothing in it reads a value back from the device."""

from typing import Any

import torch
from torch import Tensor

from vcflow_core.model.losses import weighted_sum
from vcflow_core.settings import Execution, Schedule
from vcflow_core.support.hardware import device
from vcflow_core.training.step import Step, start_accelerator


class Update:
    def __init__(self, model: Any, schedule: Schedule, execution: Execution) -> None:
        self.accelerator, self.peak_rate = start_accelerator(), schedule.learning_rate
        self.trained = {n: p for n, p in model.to(device()).named_parameters() if p.requires_grad}
        every = self.trained.values()
        groups = [
            {"params": [p for p in every if p.ndim > 1], "weight_decay": schedule.weight_decay},
            {"params": [p for p in every if p.ndim <= 1], "weight_decay": 0.0},
        ]
        adamw = torch.optim.AdamW(groups, self.peak_rate, betas=(0.9, 0.95), fused=True)
        if execution.compile:
            model.compile()
        self.step, self.optimiser = self.accelerator.prepare(
            Step(model, execution.micro_batch), adamw
        )

    def __call__(
        self, batch: dict[str, Tensor], weights: dict[str, float], rate: float = 1
    ) -> dict[str, Tensor]:
        """The named losses. `rate` is a share of the peak learning rate."""
        for group in self.optimiser.param_groups:
            group["lr"] = self.peak_rate * rate
        losses = self.step(batch)
        # Each process holds the gradient of its share of the batch, and DDP averages them.
        self.accelerator.backward(weighted_sum(losses, weights) * self.accelerator.num_processes)
        self.accelerator.clip_grad_norm_(self.trained.values(), 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return {name: loss.detach() for name, loss in losses.items()}
