"""Pictures come out as the screen showed them."""

import av
import files
import numpy as np
import pytest
from PIL import Image

from vcflow_core.errors import UserError
from vcflow_core.stimuli.video import cut_clips

COLOUR = np.array([200, 60, 30])


def picture_of(path):
    (clip,) = cut_clips(path, 2, 16)
    return clip[0]


def encode(path, frame, codec, pixels, **tags):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 1, width=frame.width, height=frame.height)
        stream.pix_fmt = pixels
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for second in range(2):
            frame.pts = second
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.png", None, None),
        ("a.gif", None, None),
        ("a.mov", "qtrle", "argb"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_transparent_parts_are_mid_grey(tmp_path, name, codec, pixels):
    rgba = np.zeros((32, 32, 4), np.uint8)
    rgba[:, :16] = *COLOUR, 255
    if codec:
        encode(tmp_path / name, av.VideoFrame.from_ndarray(rgba, "rgba"), codec, pixels)
    else:
        Image.fromarray(rgba).save(tmp_path / name, duration=2000)
    picture = picture_of(tmp_path / name)
    np.testing.assert_allclose(picture[8, [2, 13]], [COLOUR, [128] * 3], atol=4)


@pytest.mark.parametrize(("value", "kind"), [(0.4, "f4"), (102, "f4"), (102, "i4")])
def test_deep_images_are_scaled(tmp_path, value, kind):
    Image.fromarray(np.full((8, 8), value, kind)).save(tmp_path / "a.tif")
    assert (picture_of(tmp_path / "a.tif") == 102).all()


@pytest.mark.parametrize(("value", "kind"), [(-0.5, "f4"), (np.nan, "f4"), (4000, "i4")])
def test_a_deep_image_of_unknown_scale_is_refused(tmp_path, value, kind):
    Image.fromarray(np.full((8, 8), value, kind)).save(tmp_path / "a.tif")
    with pytest.raises(UserError, match=r"a\.tif: .*which is white"):
        picture_of(tmp_path / "a.tif")


BT601, BT709 = (0.299, 0.114), (0.2126, 0.0722)  # the shares of red and blue in luma


@pytest.mark.parametrize(
    ("width", "matrix", "tags"),
    [
        (64, BT601, {}),
        (1280, BT709, {}),
        (64, BT709, {"colorspace": 1}),
        (1280, BT601, {"colorspace": 6}),
        (64, BT601, {"color_range": 2}),
        (1280, BT709, {"color_range": 2}),
    ],
)
def test_colours_follow_the_tags_or_else_the_size(tmp_path, width, matrix, tags):
    red, blue = matrix
    luma = COLOUR @ [red, 1 - red - blue, blue]
    yuv = np.array([luma, (COLOUR[2] - luma) / (2 - 2 * blue), (COLOUR[0] - luma) / (2 - 2 * red)])
    if "color_range" not in tags:
        yuv = yuv * [219, 224, 224] / 255 + [16, 0, 0]
    planes = np.tile((yuv + np.array([0, 128, 128])).round()[:, None, None], (1, 16, width))
    frame = av.VideoFrame.from_ndarray(planes.astype(np.uint8), "yuv444p")
    path = encode(tmp_path / "a.mkv", frame, "ffv1", "yuv444p", **tags)
    np.testing.assert_allclose(picture_of(path)[8, 8], COLOUR, atol=2)


@pytest.mark.parametrize(
    ("frames", "wanted"), [(20, [[5, 15]]), (30, [[7, 22]]), (50, [[5, 15], [25, 35]])]
)
def test_a_video_of_under_two_clips_is_sampled_whole(tmp_path, frames, wanted):
    path = files.video(tmp_path / "a.mp4", files.greys(5 * np.arange(frames)))
    clips = np.stack(list(cut_clips(path, 2, 16)))
    assert (clips.mean(axis=(2, 3, 4)) / 5).round().tolist() == wanted
