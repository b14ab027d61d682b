"""All clips as one video that is small enough to embed in a page."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import av
import numpy as np
from PIL import Image

from vcflow_core.generation.files import frame_rate
from vcflow_core.support.clips import CLIP_SECONDS, frames_on_screen

SIDE = 192  # pixels of each pane
MOST_BYTES = 26_000_000  # however long the film; base64 adds a third
MOST_BITS_A_SECOND = 2_000_000
CLIPS_A_KEY_FRAME = 5  # at most, so that seeking is quick


def encode_film(clips: Iterable[Sequence[np.ndarray]], count: int) -> bytes:
    """An mp4 of `count` clips. Each has its panes, uint8 (frames, H, W, 3), side by side."""
    joined: Iterator[np.ndarray] = map(_side_by_side, clips)
    first, buffer = next(joined), io.BytesIO()
    rate = min(MOST_BITS_A_SECOND, 8 * MOST_BYTES // (count * CLIP_SECONDS))
    options = {"crf": "22", "preset": "veryfast", "g": str(CLIPS_A_KEY_FRAME * len(first))}
    options |= {"maxrate": str(rate), "bufsize": str(rate * CLIP_SECONDS * CLIPS_A_KEY_FRAME)}
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream("libx264", frame_rate(first), options)
        assert isinstance(stream, av.VideoStream)
        stream.thread_count = 1  # or the bytes would depend on the machine
        stream.height, stream.width = first.shape[1:3]
        for frame in chain(first, chain.from_iterable(joined)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return buffer.getvalue()


def _side_by_side(panes: Sequence[np.ndarray]) -> np.ndarray:
    """At the highest of their frame rates."""
    frames = max(map(len, panes))
    timed = [_scaled(pane)[frames_on_screen(len(pane), frames)] for pane in panes]
    return np.concatenate(timed, axis=2)


def _scaled(frames: np.ndarray) -> np.ndarray:
    return np.stack([np.asarray(Image.fromarray(frame).resize((SIDE, SIDE))) for frame in frames])
