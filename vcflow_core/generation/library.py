"""The `library` generator: a retrieved clip, brought to the decoded layout and colour."""

from collections.abc import Mapping, Sequence
from math import isqrt

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vcflow_core.generation.blurry import BlurryGenerator
from vcflow_core.stimuli.pixels import to_frames, to_pixels

LAYOUT_SIDE = 6  # the decoded video sets all that is coarser than this many cells a side


class LibraryGenerator:
    def __init__(self, blurry: BlurryGenerator) -> None:
        self.blurry = blurry

    def __call__(
        self, predicted: Mapping[str, np.ndarray], captions: Sequence[str], numbers: Sequence[int]
    ) -> np.ndarray:
        """uint8 (B, F, H, W, 3), at the size of the `retrieved` clips."""
        retrieved, decoded = predicted["retrieved"], self.blurry(predicted, captions, numbers)
        frames = transfer_layout(to_pixels(retrieved), to_pixels(decoded))
        return to_frames(frames).reshape(retrieved.shape)


def _resized(frames: Tensor, size: int | tuple[int, ...]) -> Tensor:
    return functional.interpolate(frames, size, mode="bicubic", antialias=True)


def mosaic(clips: Tensor) -> Tensor:
    """A square number of clips (count, f, 3, H, W), tiled in reading order into (f, 3, H, W)."""
    rows = [torch.cat(list(row), dim=-1) for row in clips.split(isqrt(len(clips)))]
    return _resized(torch.cat(rows, dim=-2), clips.shape[-2:])


def transfer_layout(frames: Tensor, decoded: Tensor) -> Tensor:
    """Frames (f, 3, H, W), with the low spatial frequencies of decoded frames (f, 3, h, w).

    Both are in [0, 1], and so is the result.
    """
    change = _resized(decoded, LAYOUT_SIDE) - _resized(frames, LAYOUT_SIDE)
    return (frames + _resized(change, frames.shape[2:])).clamp(0, 1)
