"""Cutting rows into parts that fit in memory."""

import math
from collections.abc import Sequence

import numpy as np


def chunks(rows: np.ndarray | Sequence[int], most: int) -> list[np.ndarray]:
    """The fewest parts, of about equal length, that hold `most` rows or fewer each."""
    return np.array_split(rows, math.ceil(len(rows) / most))
