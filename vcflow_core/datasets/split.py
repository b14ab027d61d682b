"""Which training clips are kept aside to choose checkpoints."""

import math

import numpy as np

from vcflow_core.errors import UserError
from vcflow_core.settings import Validation
from vcflow_core.support.clips import CLIP_SECONDS

BLOCK_CLIPS = 32  # at most, in one validation block


def split_clips(video: np.ndarray, seen: np.ndarray, wanted: Validation) -> tuple[np.ndarray, ...]:
    """Training and validation clips, out of the ascending clips that someone saw.

    `video` numbers the file that each clip was cut from. Validation blocks end at even steps
    through the clips, and the clips of the same file near a block are used for neither.
    """
    count = max(2, round(wanted.share * len(seen)))
    blocks = math.ceil(count / BLOCK_CLIPS)
    parts = np.array_split(seen, blocks)
    validation = np.concatenate([part[-(count // blocks) :] for part in parts])
    return clear_of(validation, video, seen, wanted), validation


def clear_of(
    validation: np.ndarray, video: np.ndarray, seen: np.ndarray, wanted: Validation
) -> np.ndarray:
    """The clips that are neither for validation nor near one that is."""
    gap = math.ceil(wanted.gap_seconds / CLIP_SECONDS)
    near = (validation[:, None] + np.arange(-gap, gap + 1)).clip(0, len(video) - 1)
    training = np.setdiff1d(seen, near[video[near] == video[validation, None]])
    if len(training) < 2:
        raise UserError(
            f"{len(seen)} clips are too few to train on, with {len(validation)} for validation and "
            f"{wanted.gap_seconds:g} s around them left out. Add longer training stimuli."
        )
    return training
