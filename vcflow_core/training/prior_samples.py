"""What the frozen encoder makes of each sample, computed once and streamed in training."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.datasets.samples import Samples
from vcflow_core.model.encoder import EncoderNetwork
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Store, Table, writing

TOKENS = "tokens.zarr"  # (n, L, C), drawn by the prior from each response as at test time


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
    if not (path := folder / "bold.zarr").exists():
        with writing(path) as store:
            for rows in in_batches(len(samples.window), 64, "weighing the windows"):
                store.append(values=weigh(encoder, samples.window[rows]))
    return Store(path)["values"]
