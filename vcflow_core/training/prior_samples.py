"""What the frozen encoder makes of each sample, computed once and streamed in training."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.datasets.samples import Samples
from vcflow_core.model.encoder import EncoderNetwork
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Rows, Store, Table, writing


@torch.no_grad()
def encode(encoder: EncoderNetwork, bold: np.ndarray) -> Tensor:
    with gpu_precision():
        return encoder.predict(torch.as_tensor(bold, device=device())).float()


def weigh(encoder: EncoderNetwork, windows: np.ndarray) -> np.ndarray:
    return encoder.weigh(torch.as_tensor(windows, device=device())).cpu().numpy()


def weighed_responses(folder: Path, encoder: EncoderNetwork, samples: Samples) -> Table:
    """Each sample's window under the linear path's weights, (n, V)."""
    if not encoder.linear or encoder.config.lags == 1:
        return samples.bold
    return _cached(folder / "bold.zarr", samples.window, lambda windows: weigh(encoder, windows))


def prior_samples(folder: Path, encoder: EncoderNetwork, bold: Table) -> Rows:
    """The tokens (n, L, C) that the prior draws from each response, as it does at test time."""
    return _cached(
        folder / "tokens.zarr", bold, lambda some: encode(encoder, some).half().cpu().numpy()
    )


def _cached(path: Path, source: Table, compute: Callable[[np.ndarray], np.ndarray]) -> Rows:
    if not path.exists():
        with writing(path) as store:
            for rows in in_batches(len(source), 64, f"preparing {path.stem}"):
                store.append(values=compute(source[rows]))
    return Store(path)["values"]
