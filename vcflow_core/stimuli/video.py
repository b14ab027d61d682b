"""Videos and images as 2 s clips of a few frames."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from vcflow_core.errors import UserError, reading
from vcflow_core.stimuli.media import is_image
from vcflow_core.support.clips import CLIP_SECONDS

MAX_HOURS = 24
ROUNDING_SECONDS = 0.002  # Matroska keeps timestamps in whole milliseconds


def _stream(path: Path, container: av.container.InputContainer) -> av.VideoStream:
    if not container.streams.video:
        raise UserError(f"{path}: has no picture track. Give the video that was shown.")
    return container.streams.video[0]


@cache
def extent(path: Path) -> tuple[float, int]:
    """Seconds from the first frame's start to the last one's end, and frames, without decoding."""
    with reading(path, "a video", av.FFmpegError), av.open(str(path.absolute())) as container:
        video = _stream(path, container)
        frame_seconds = 1 / float(video.guessed_rate or 25)
        first, last, last_of_any, count = np.inf, -np.inf, -np.inf, 0
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.time_base is None or packet.is_discard:
                continue
            tick = float(packet.time_base)
            end = stamp * tick + ((packet.duration or 0) * tick or frame_seconds)
            last_of_any = max(last_of_any, end)
            if packet.stream is video:
                first, last, count = min(first, stamp * tick), max(last, end), count + 1
        stated = (container.duration or 0) / av.time_base
    if not count or stated > last_of_any + 1:
        raise UserError(f"{path}: truncated, shorter than its header says. Copy it again.")
    if last - first > MAX_HOURS * 3600:
        raise UserError(f"{path}: lasts over {MAX_HOURS} hours. Check its timestamps.")
    return float(last - first), count


def clip_count(path: Path) -> int:
    if is_image(path):
        return 1
    seconds, _ = extent(path)
    count = int((seconds + ROUNDING_SECONDS) // CLIP_SECONDS)
    if not count:
        raise UserError(
            f"{path}: lasts {seconds:.2f} s, less than one clip of {CLIP_SECONDS} s. Leave it out."
        )
    return count


def frames_at(path: Path, times: np.ndarray, shape: Sequence[int] | None) -> Iterator[np.ndarray]:
    """The picture on screen at each of the ascending times, upright, as uint8 (*shape, 3)."""
    scaler = av.video.reformatter.VideoReformatter()
    with reading(path, "a video", av.FFmpegError), av.open(str(path.absolute())) as container:
        stream = _stream(path, container)
        stream.thread_type = "AUTO"
        frames = container.decode(stream)
        shown, coming = next(frames, None), next(frames, None)
        if shown is None:
            raise UserError(f"{path}: none of its frames can be decoded. Copy it again.")
        origin = shown.time or 0
        for time in times:
            while coming is not None and (coming.time or 0) - origin <= time + 1e-6:
                shown, coming = coming, next(frames, None)
            turns = round(shown.rotation / 90)
            height, width = shape[:: -1 if turns % 2 else 1] if shape else (None, None)
            picture = scaler.reformat(shown, width, height, "rgb24", interpolation="BICUBIC")
            yield np.rot90(picture.to_ndarray(), turns)


def read_image(path: Path, size: int) -> np.ndarray:
    with reading(path, "an image", Image.DecompressionBombError), Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # converting would clip it to white
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.asarray(upright.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))


def cut_clips(path: Path, frames: int, size: int) -> Iterator[np.ndarray]:
    """Each clip as uint8 (frames, size, size, 3), sampled at the middles of equal parts.

    An image is one clip that stands still.
    """
    if is_image(path):
        yield np.stack([read_image(path, size)] * frames)
        return
    times = (np.arange(clip_count(path) * frames) + 0.5) * CLIP_SECONDS / frames
    pictures = frames_at(path, times, (size, size))
    while clip := list(islice(pictures, frames)):
        yield np.stack(clip)
