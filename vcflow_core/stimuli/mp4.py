"""Writing videos that any player opens."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np


def write_mp4(
    path: Path, frames: Iterable[np.ndarray], fps: Fraction | int, note: str = ""
) -> None:
    """Frames are uint8 (height, width, 3), with even sides. The `note` becomes its title."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path.absolute()), "w") as container:
        if note:
            container.metadata["title"] = note
        stream = container.add_stream("libx264", fps, {"crf": "14", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.thread_count = 1  # or the bytes would depend on the machine
        for index, frame in enumerate(frames):
            if index == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
