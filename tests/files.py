"""Scans and videos in real formats, written by other code than that which reads them."""

from fractions import Fraction

import av
import nibabel as nib
import numpy as np
from nibabel.cifti2 import BrainModelAxis, SeriesAxis

from vcflow_core.api import visual_vertices

N = 32492


def cortex_axis(vertices, order=("CortexLeft", "CortexRight"), mesh=N):
    sides = {"CortexLeft": vertices[vertices < N], "CortexRight": vertices[vertices >= N] - N}
    first, second = (BrainModelAxis.from_surface(sides[name], mesh, name) for name in order)
    return first + second


def cifti(path, data, tr=2.0, axis=None):
    axis = cortex_axis(visual_vertices()) if axis is None else axis
    nib.Cifti2Image(data, (SeriesAxis(0, tr, len(data)), axis)).to_filename(path)
    return path


def noise(volumes, seed=0):
    return np.random.default_rng(seed).standard_normal((volumes, 8921), np.float32)


def gifti(path, arrays, **meta):
    darrays = [nib.gifti.GiftiDataArray(a.astype(np.float32), meta=meta) for a in arrays]
    nib.GiftiImage(darrays=darrays).to_filename(path)
    return path


def video(path, frames, times=None, fps=10, codec="libx264", pixels="yuv444p", rotation=0):
    """`times` are in milliseconds, for a variable frame rate."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, {"crf": "0"} if codec == "libx264" else {})
        (stream.height, stream.width), stream.pix_fmt = frames[0].shape[:2], pixels
        if rotation:
            stream.set_display_rotation(rotation)
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            if times is not None:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def greys(levels, shape=(16, 16)):
    return [np.full((*shape, 3), level, np.uint8) for level in levels]
