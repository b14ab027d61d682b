"""The `library` generator: retrieved clips, brought to the decoded layout and colour."""

from collections.abc import Mapping, Sequence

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
        """uint8 (B, F, H, W, 3), at the size of the `retrieved` clips (B, 4, F, H, W, 3)."""
        pairs = zip(predicted["retrieved"], self.blurry(predicted, captions, numbers), strict=True)
        clips = [transfer_layout(_tiled(tiles), to_pixels(blurry)) for tiles, blurry in pairs]
        return to_frames(torch.stack(clips))


def _resized(frames: Tensor, size: int | tuple[int, ...]) -> Tensor:
    return functional.interpolate(frames, size, mode="bicubic", antialias=True)


def _tiled(clips: np.ndarray) -> Tensor:
    """Frames (F, 3, H, W) from four clips (4, F, H, W, 3): as a mosaic, unless all are one."""
    if (clips == clips[0]).all():
        return to_pixels(clips[0])
    rows = np.concatenate([np.concatenate(pair, axis=2) for pair in (clips[:2], clips[2:])], axis=1)
    return to_pixels(rows, clips.shape[2])


def transfer_layout(frames: Tensor, decoded: Tensor) -> Tensor:
    """Frames (f, 3, H, W), with the low spatial frequencies of decoded frames (f, 3, h, w).

    Both are in [0, 1], and so is the result.
    """
    change = _resized(decoded, LAYOUT_SIDE) - _resized(frames, LAYOUT_SIDE)
    return (frames + _resized(change, frames.shape[2:])).clamp(0, 1)
