"""One fMRI run on the visual vertices."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bold:
    data: np.ndarray  # float32 (volumes, 8921)
    tr: float  # seconds
    path: str  # the file it came from
    start_time: float | None = None  # its sidecar's StartTime, in seconds
