"""Which clips show the same material."""

import numpy as np
import pytest
from files import video
from PIL import Image, ImageDraw
from skimage import data

from vcflow_core.datasets.simulation.movie import render, render_stills
from vcflow_core.stimuli import overlap
from vcflow_core.stimuli.overlap import Clips, find_overlap
from vcflow_core.stimuli.signatures import signatures
from vcflow_core.stimuli.video import cut_clips

FPS, SIZE = 12, 32


def resized(pictures, size=(SIZE, SIZE)):
    return np.stack([Image.fromarray(picture).resize(size) for picture in pictures])


def cut(film, frames=3):
    """A film at FPS as clips."""
    count = len(film) // (2 * FPS)
    shown = ((np.arange(count * frames) + 0.5) * 2 * FPS / frames).astype(int)
    return resized(film[shown]).reshape(count, frames, SIZE, SIZE, 3)


def images(pictures):
    return list(resized(pictures)[:, None, None].repeat(3, axis=2))


def side(*files):
    counts = [len(clips) for clips in files]
    numbers = np.concatenate([np.arange(count) for count in counts])
    return Clips(signatures(np.concatenate(files)), np.arange(len(files)).repeat(counts), numbers)


def matched(ours, theirs, frames=3):
    return find_overlap(side(cut(ours, frames)), side(cut(theirs, frames))).tolist()


def pan(seconds, photo="astronaut"):
    """A camera that wanders over a photograph."""
    picture, time = getattr(data, photo)()[::2, ::2], np.arange(seconds * FPS) / FPS
    tops, lefts = 40 + 40 * np.sin(time / 3), 60 + 60 * np.sin(time / 5)
    corners = zip(tops.astype(int), lefts.astype(int), strict=True)
    return np.stack([picture[top : top + 64, left : left + 64] for top, left in corners])


def blocks(seconds, seed):
    colours = np.random.default_rng(seed).integers(0, 256, (seconds, 4, 4, 3), np.uint8)
    return colours.repeat(FPS, 0).repeat(16, 1).repeat(16, 2)


def discs(radii):
    y, x = np.mgrid[:64, :64] - 31.5
    inside = np.hypot(x, y) < np.repeat(radii, 2 * FPS)[:, None, None]
    return np.where(inside[..., None], np.uint8([240, 200, 90]), np.uint8([0, 30, 60]))


def held(picture, seconds):
    return np.repeat(picture[None], seconds * FPS, axis=0)


def card(text):
    picture = Image.new("RGB", (64, 64), "grey")
    ImageDraw.Draw(picture).text((8, 24), text, "white")
    return np.asarray(picture)


def blend(start, end):
    share = np.linspace(0, 1, len(start))[:, None, None, None]
    return ((1 - share) * start + share * end).astype(np.uint8)


@pytest.mark.parametrize("frames", [3, 6])
def test_a_film_is_found_in_another_codec_size_rate_and_range(tmp_path, frames):
    film = pan(16)
    changed = resized((16 + 0.86 * film[::2]).astype(np.uint8), (96, 48))
    copy = video(tmp_path / "copy.avi", changed, fps=FPS // 2, codec="mpeg4", pixels="yuv420p")
    pairs = find_overlap(side(np.stack(list(cut_clips(copy, frames, 64)))), side(cut(film, frames)))
    assert pairs[:, 0].tolist() == list(range(8))
    assert np.abs(pairs[:, 0] - pairs[:, 1]).max() <= 1


@pytest.mark.parametrize("offset", [1, 4, 7, 12, 18])
@pytest.mark.parametrize("make", [pan, lambda seconds: blocks(seconds, 0)], ids=["pan", "blocks"])
def test_three_shared_seconds_are_found_at_any_offset(make, offset):
    film = make(20)
    scene = film[8 * FPS + offset :][: 3 * FPS]
    ours = {i for i, _ in matched(film, np.concatenate([blocks(4, 1), scene, blocks(5, 2)]))}
    assert 5 in ours
    assert ours <= {3, 4, 5, 6}


def test_black_bars_hide_nothing():
    film = pan(8)
    boxed = np.pad(resized(film, (64, 48)), ((0, 0), (8, 8), (0, 0), (0, 0)))
    assert len(matched(film, boxed)) == 4


def test_a_pause_within_a_shared_scene_counts():
    film = np.concatenate([blocks(4, 0), held(blocks(1, 1)[0], 20), blocks(4, 2)])
    assert len(matched(film, film)) == 14


def test_photographs_are_found_among_images_and_in_films(tmp_path):
    photos, film = [data.chelsea(), data.coffee(), data.rocket()], pan(8)
    Image.fromarray(photos[1]).resize((90, 70)).save(tmp_path / "copy.jpg", quality=40)
    copy = np.stack(list(cut_clips(tmp_path / "copy.jpg", 3, SIZE)))
    tested, trained = side(copy, *images(film[[59]])), side(*images(photos), cut(film))
    assert find_overlap(tested, trained).tolist() == [[0, 1], [1, 5]]
    assert find_overlap(trained, tested).tolist() == [[1, 0], [5, 1]]


@pytest.mark.parametrize("frames", [3, 6])
@pytest.mark.parametrize("logo", [blocks(1, 9)[0], pan(1)[0], card("Part 1"), card("+")])
def test_a_common_opening_is_no_match(logo, frames):
    still, black = held(logo, 2), held(0 * logo, 2)

    def opened(film):
        fades = [blend(black, still), still, blend(still, black + 255), black + 255]
        cards = [held(card("Ready"), 2), held(card("+"), 2)]
        return np.concatenate([black, *fades, *cards, still, blend(still, film[: 2 * FPS]), film])

    assert matched(opened(blocks(6, 0)), opened(pan(6, "coffee")), frames) == []


def test_graphics_match_only_in_a_long_run():
    ours, theirs = np.random.default_rng(0).uniform(8, 30, (2, 40))
    theirs[10:15] = ours[20:25]
    assert matched(discs(ours), discs(theirs)) == []
    assert len(matched(discs(ours), discs(ours))) == 40


def test_the_same_scenes_with_other_objects_are_no_match():
    random = np.random.default_rng(3)
    train, test = (resized(render(400, test, random).frames[1::2]) for test in (False, True))
    trained = [train.reshape(-1, 3, SIZE, SIZE, 3), *images(render_stills(200, random).frames)]
    assert not find_overlap(side(*trained), side(test.reshape(-1, 3, SIZE, SIZE, 3))).size


def test_clips_may_come_in_any_order_or_not_at_all():
    whole = side(cut(blocks(20, 0)))
    parts = whole.signatures, whole.files, whole.numbers
    some, none = (Clips(*(part[rows] for part in parts)) for rows in ([7, 2, 6, 3], []))
    assert find_overlap(some, whole).tolist() == [[0, 7], [1, 2], [2, 6], [3, 3]]
    assert find_overlap(none, whole).shape == find_overlap(whole, none).shape == (0, 2)


def test_repeated_frames_cost_linear_work(monkeypatch):
    compared, distance = [], overlap._distance

    def counted(a, i, *others):
        compared[-1] += len(i)
        return distance(a, i, *others)

    monkeypatch.setattr(overlap, "_distance", counted)
    still = signatures(cut(held(pan(1)[0], 2)))
    for count in (100, 400):
        compared.append(0)
        clips = Clips(still.repeat(count, axis=0), np.zeros(count, int), np.arange(count))
        find_overlap(clips, clips)
    assert compared[1] < 5 * compared[0]
