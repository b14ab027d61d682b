"""One batch through a model, whole or in pieces, with the same gradients either way.

A model has three parts: `prepare` draws each sample's inputs, `forward` maps any of the samples
to their outputs, and `losses` compares all the outputs. Only `forward` has weights, so it can be
shared between processes and cut into micro-batches while every clip stays a negative for all.
"""

from datetime import timedelta
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor, distributed, nn
from torch.utils.checkpoint import checkpoint

from vcflow_core.support.hardware import device, gpu_precision


def start_accelerator() -> Accelerator:
    handlers = [
        DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
        # The others wait while the first process weighs the window of every training sample.
        InitProcessGroupKwargs(timeout=timedelta(hours=12)),
    ]
    return Accelerator(device_placement=False, cpu=device().type == "cpu", kwargs_handlers=handlers)


class Step(nn.Module):
    def __init__(self, model: Any, micro_batch: int | None = None) -> None:
        super().__init__()
        self.model, self.micro_batch = model, micro_batch

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The named losses."""
        inputs, clips = self.model.prepare(batch), batch["bold"].shape[1]
        if distributed.is_initialized():
            shares = _shares(clips, distributed.get_world_size())
            own = self._outputs(inputs, shares[distributed.get_rank()])
            outputs = {name: _gathered(values, shares, clips) for name, values in own.items()}
        else:
            outputs = self._outputs(inputs, range(clips))
        losses: dict[str, Tensor] = self.model.losses(outputs, batch)
        return losses

    def _outputs(self, inputs: dict[str, Tensor], clips: range) -> dict[str, Tensor]:
        """(S, len(clips), ...) in float32."""
        if not self.micro_batch or len(clips) <= self.micro_batch:
            return self._piece(inputs, clips)
        # Only a piece's outputs are kept; the backward pass recomputes it, one piece at a time.
        pieces = [
            checkpoint(self._piece, inputs, clips[at : at + self.micro_batch], use_reentrant=False)
            for at in range(0, len(clips), self.micro_batch)
        ]
        return {name: torch.cat([piece[name] for piece in pieces], dim=1) for name in pieces[0]}

    def _piece(self, inputs: dict[str, Tensor], clips: range) -> dict[str, Tensor]:
        samples = {
            name: each[:, clips.start : clips.stop].flatten(0, 1) for name, each in inputs.items()
        }
        with gpu_precision():
            outputs = self.model(samples)
        return {name: each.float().unflatten(0, (-1, len(clips))) for name, each in outputs.items()}


def _shares(clips: int, processes: int) -> list[range]:
    """Each process's clips. Where there are too few to go round, some hold the same one."""
    starts = [rank * clips // processes for rank in range(processes + 1)]
    return [
        range(starts[rank], max(starts[rank + 1], starts[rank] + 1)) for rank in range(processes)
    ]


def _gathered(own: Tensor, shares: list[range], clips: int) -> Tensor:
    """Every process's outputs (S, B, ...), through which the gradient reaches this one's."""
    share = shares[distributed.get_rank()]
    placed = own.new_zeros(len(own), clips, *own.shape[2:])
    placed[:, share.start : share.stop] = own / shares.count(share)
    everyones = placed.detach().clone()
    distributed.all_reduce(everyones)
    return everyones + (placed - placed.detach())
