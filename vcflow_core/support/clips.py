"""The timing of a clip and of its frames."""

import numpy as np

CLIP_SECONDS = 2


def clip_times(clips: int) -> np.ndarray:
    """When each clip starts and ends, (clips, 2), in seconds."""
    return CLIP_SECONDS * (np.arange(clips)[:, None] + np.array([0.0, 1.0]))


def frames_on_screen(frames: int, samples: int) -> np.ndarray:
    """Which of a clip's frames is showing at the middle of each of `samples` equal parts."""
    return (2 * np.arange(samples) + 1) * frames // (2 * samples)


def key_frame(frames: int) -> int:
    """The middle frame, or the one before the middle."""
    return (frames - 1) // 2
