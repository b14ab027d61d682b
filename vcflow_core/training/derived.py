"""What frozen weights make of each sample, computed once before the loop and streamed in it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vcflow_core.model.encoder import Encoder
from vcflow_core.support.hardware import device, gpu_precision
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Rows, Store, Table, writing
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.step import start_accelerator


@torch.no_grad()
def encode(encoder: Encoder, bold: np.ndarray) -> Tensor:
    with gpu_precision():
        return encoder.predict(torch.as_tensor(bold, device=device())).float()


def weigh(encoder: Encoder, windows: np.ndarray) -> np.ndarray:
    return encoder.weigh(torch.as_tensor(windows, device=device())).cpu().numpy()


def cache_responses(folder: Path, encoder: Encoder, cohort: Cohort) -> None:
    """Gives each sample its window under the linear path's weights."""
    if encoder.linear and encoder.config.lags > 1:
        windows = cohort.samples.window
        cohort.per_sample["bold"] = _cached(
            folder / "bold.zarr", windows, lambda w: weigh(encoder, w)
        )


def cache_tokens(folder: Path, encoder: Encoder, cohort: Cohort) -> None:
    """Gives each sample the tokens that the prior draws from its scan, as at test time."""
    cohort.per_sample["tokens"] = _cached(
        folder / "tokens.zarr",
        cohort.per_sample["bold"],
        lambda bold: encode(encoder, bold).half().cpu().numpy(),
    )


def _cached(path: Path, source: Table, compute: Callable[[np.ndarray], np.ndarray]) -> Rows:
    with start_accelerator().main_process_first():
        if not path.exists():
            with writing(path) as store:
                for rows in in_batches(len(source), 64, f"preparing {path.stem}"):
                    store.append(values=compute(source[rows]))
    return Store(path)["values"]
