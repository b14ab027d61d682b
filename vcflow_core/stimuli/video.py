"""Videos and images as 2 s clips of a few frames."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageOps

from vcflow_core.errors import UserError, reading
from vcflow_core.stimuli.media import is_image
from vcflow_core.support.clips import CLIP_SECONDS, clip_times
from vcflow_core.support.progress import log

MAX_HOURS = 24
ROUNDING_SECONDS = 0.002  # Matroska keeps timestamps in whole milliseconds
SCREEN_GREY = (128, 128, 128, 255)  # what shows through a transparent stimulus
UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
# WebM keeps alpha beside the picture, and FFmpeg's own decoders ignore it.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class TooShortError(UserError):
    """A video that holds no clip."""


def _stream(path: Path, container: av.container.InputContainer) -> av.VideoStream:
    if not container.streams.video:
        raise UserError(f"{path}: has no picture track. Give the video that was shown.")
    return container.streams.video[0]


@cache
def extent(path: Path) -> tuple[float, int]:
    """Seconds from the first frame's start to the last one's end, and frames, without decoding."""
    no_decoding = {"skip_frame": "all"}  # else opening decodes frames, which is most of the time
    with (
        reading(path, "a video", av.FFmpegError),
        av.open(str(path.absolute()), options=no_decoding) as container,
    ):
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
        raise TooShortError(
            f"{path}: lasts {seconds:.2f} s, less than one clip of {CLIP_SECONDS} s. Leave it out."
        )
    return count


def clip_spans(path: Path) -> np.ndarray:
    """When each clip of a video starts and ends, (clips, 2), in its own seconds.

    A video that is too short for two clips is one clip, which spans all of it.
    """
    count = clip_count(path)
    if count == 1:
        return np.array([[0, extent(path)[0]]])
    return clip_times(count)


def frames_at(path: Path, times: np.ndarray, shape: Sequence[int] | None) -> Iterator[np.ndarray]:
    """The picture on screen at each of the ascending times, upright, as uint8 (*shape, 3)."""
    scaler = VideoReformatter()
    with reading(path, "a video", av.FFmpegError), av.open(str(path.absolute())) as container:
        frames = _decode(container, _stream(path, container))
        shown, coming = next(frames, None), next(frames, None)
        if shown is None:
            raise UserError(f"{path}: none of its frames can be decoded. Copy it again.")
        origin = shown.time or 0
        for time in times:
            while coming is not None and (coming.time or 0) - origin <= time + 1e-6:
                shown, coming = coming, next(frames, None)
            turns = round(shown.rotation / 90)
            height, width = shape[:: -1 if turns % 2 else 1] if shape else (None, None)
            frame = _opaque(shown)
            picture = scaler.reformat(
                frame, width, height, "rgb24", _matrix(frame), interpolation="BICUBIC"
            )
            yield np.rot90(picture.to_ndarray(), turns)


def _decode(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame]:
    decoder = stream.codec_context
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ALPHA_DECODERS:
        decoder = cast(av.VideoCodecContext, av.Codec(ALPHA_DECODERS[decoder.name]).create())
    decoder.thread_type = "AUTO"
    for packet in container.demux(stream):
        yield from decoder.decode(packet)


def _matrix(frame: av.VideoFrame) -> Colorspace | None:
    """Players take untagged HD video for BT.709. None leaves it to the tag, or else to BT.601."""
    high_definition = frame.width >= 1280 or frame.height >= 720
    return Colorspace.ITU709 if high_definition and frame.colorspace == UNTAGGED else None


def _opaque(frame: av.VideoFrame) -> av.VideoFrame:
    if not (frame.format.has_palette or any(part.is_alpha for part in frame.format.components)):
        return frame
    pixels = frame.reformat(format="rgba", src_colorspace=_matrix(frame)).to_ndarray()
    if pixels[..., 3].min() == 255:
        return frame
    return av.VideoFrame.from_ndarray(np.asarray(_on_screen(Image.fromarray(pixels))), "rgb24")


def _on_screen(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        screen = Image.new("RGBA", image.size, SCREEN_GREY)
        image = Image.alpha_composite(screen, image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(path: Path, image: Image.Image) -> Image.Image:
    """Pillow's own conversion of deeper grey images clips them to 0-255."""
    if image.mode.startswith("I;16"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode not in ("I", "F"):
        return image
    values = np.asarray(image)
    if image.mode == "F" and (np.abs(values - 0.5) < 0.5 + 0.5 / 255).all():
        return Image.fromarray((255 * values).round().astype(np.uint8))
    if values.max() > 1 and np.isin(values, np.arange(256)).all():
        return Image.fromarray(values.astype(np.uint8))
    raise UserError(
        f"{path}: its values run from {values.min():g} to {values.max():g}, and nothing says "
        "which is white. Save it with 8 or 16 bits, or as floats from 0 to 1."
    )


def read_image(path: Path, size: int) -> np.ndarray:
    with reading(path, "an image", Image.DecompressionBombError), Image.open(path) as image:
        shown = _on_screen(_eight_bit(path, ImageOps.exif_transpose(image)))
        return np.asarray(shown.resize((size, size), Image.Resampling.BICUBIC))


def cut_clips(path: Path, frames: int, size: int) -> Iterator[np.ndarray]:
    """Each clip as uint8 (frames, size, size, 3), sampled at the middles of equal parts.

    An image is one clip that stands still.
    """
    if is_image(path):
        yield np.stack([read_image(path, size)] * frames)
        return
    spans = clip_spans(path)
    seconds = spans[0, 1]
    times = (np.arange(len(spans) * frames) + 0.5) * seconds / frames
    pictures = frames_at(path, times, (size, size))
    while clip := list(islice(pictures, frames)):
        yield np.stack(clip)


def library_clips(path: Path, frames: int, size: int) -> Iterator[np.ndarray]:
    """As `cut_clips`, but a file that cannot be used gives none, since nobody was shown it."""
    try:
        yield from cut_clips(path, frames, size)
    except UserError as error:
        log.warning("left out of the library: %s", error)
