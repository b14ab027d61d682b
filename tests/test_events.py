"""Which clips a run's events pair with which times."""

import files
import numpy as np
import pytest
from PIL import Image

from vcflow_core.datasets.events import films_across_runs, presentations
from vcflow_core.datasets.run import Run
from vcflow_core.errors import UserError

HEADER = "onset duration stim_file"


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stimuli")
    for name in ("train", "test", ".git"):
        (folder / name).mkdir()
    lengths = {"a": 2, "three": 3, "six": 6, "film": 60, "brief": 1, "v_28.0_x": 2}
    lengths |= {"train/1": 2, "test/1": 2, "train/2": 2, ".git/three": 2, "cafe\u0301": 2}
    for name, seconds in lengths.items():
        files.video(folder / f"{name}.mp4", files.greys([9] * seconds), fps=1)
    Image.new("RGB", (8, 8)).save(folder / "still.png")
    (folder / "beep.wav").touch()
    (folder / "damaged.mp4").touch()
    (folder / "unfetched.jpg").symlink_to("absent")
    return folder


@pytest.fixture
def run_of(stimuli, tmp_path):
    def make(*rows, header=HEADER, name="run", **fields):
        events = tmp_path / f"{name}.tsv"
        lines = [header.split(), *rows]
        events.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
        return Run(
            subject="ann", split="train", stimulus=stimuli, bold=name, events=events, **fields
        )

    return make


@pytest.mark.parametrize(
    ("event", "reason", "lost"),
    [
        ((9, 0.2, "a.wav"), "neither an image nor a video", 0),
        ((9, 0.2, "beep"), "neither an image nor a video", 0),
        ((9, 2, "NaN"), "NaN", 0),
        (("n/a", 6, "six.mp4"), "no onset", 3),
        (("n/a", 1, "unfetched.jpg"), "no onset", 1),
        (("NaN", 2, "a.mp4"), "onset of a.mp4 is nan", 1),
        (("-inf", 2, "a.mp4"), "onset of a.mp4 is -inf", 1),
        ((9, "NaN", "six.mp4"), "duration of six.mp4 is nan", 3),
        ((9, "inf", "still.png"), "duration of still.png is inf", 1),
        ((9, -2, "a.mp4"), "duration of a.mp4 is -2", 1),
        ((9, "n/a", "still.png"), "needs an event with a duration", 1),
        ((9, 1.2, "a.mp4"), "shown for 1.20 s", 1),
        ((9, 1, "brief.mp4"), "lasts 1.00 s", 1),
    ],
)
def test_an_odd_event_is_left_out_and_listed(run_of, event, reason, lost):
    shown = presentations(run_of((4, 2.01, "a.mp4"), event))
    assert shown.times.tolist() == [[4, 6]]
    (excluded,) = shown.excluded
    assert (excluded.kind, excluded.which, excluded.clips) == ("event", "line 3", lost)
    assert reason in excluded.reason


def test_short_clips_are_repeated_whole_or_nearly_whole(run_of):
    events = [(0, 1.86, "a"), (4, 1.9, "a"), (8, 3.2, "three"), (12, 5.8, "six"), (20, 5.7, "six")]
    shown = presentations(run_of(*events))
    assert not shown.excluded
    assert shown.numbers.tolist() == [0, 0, 0, 0, 1, 2, 0, 1, 2]
    np.testing.assert_allclose(shown.times[:4], [[0, 1.86], [4, 5.9], [8, 11], [12, 14]])


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("A.avi", "a.mp4"),
        ("v_28.0_x", "v_28.0_x.mp4"),
        ("C:\\study\\test\\1.mp4", "test/1.mp4"),
        ("videos/2.mp4", "train/2.mp4"),
        ("caf\u00e9.mp4", "cafe\u0301.mp4"),
    ],
)
def test_a_name_finds_its_file(run_of, stimuli, name, file):
    assert presentations(run_of((0, 2, name))).files == [stimuli / file]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unfetched.jpg", "unfetched.jpg: a link to a file that is not there"),
        ("absent.mp4", "no file named 'absent.mp4'"),
        ("a.jpg", "no file named 'a.jpg'"),
        ("test/2.mp4", "no file named 'test/2.mp4'"),
        ("1.mp4", "2 files named '1.mp4'"),
        ("damaged.mp4", "damaged.mp4: not readable"),
    ],
)
def test_a_shown_file_must_be_there(run_of, name, message):
    with pytest.raises(UserError, match=f"line 3: .*{message}"):
        presentations(run_of((0, 2, "a.mp4"), (4, 2, name)))


def test_a_run_with_no_usable_event_is_refused(run_of):
    with pytest.raises(UserError, match=r"no event can be used\. In line 3, a\.mp4 has no onset"):
        presentations(run_of((0, 1, "beep.wav"), ("n/a", 2, "a.mp4")))


def test_a_part_of_a_film_keeps_the_films_grid(stimuli):
    run = Run(subject="ann", split="train", stimulus=stimuli / "film.mp4", bold="b", onset=10)
    shown = presentations(run.model_copy(update={"film_start": 21, "film_stop": 27.9}))
    assert shown.numbers.tolist() == [11, 12]
    assert shown.times.tolist() == [[11, 13], [13, 15]]
    with pytest.raises(UserError, match="lasts 60 s, so it has no part from 0 to 28000 s"):
        presentations(run.model_copy(update={"film_stop": 28000}))


def test_blocks_of_a_film_need_their_starts(run_of):
    for lengths in ((16, 16), (56, 4), (40, 40)):
        with pytest.raises(UserError, match=r"line 3: film\.mp4 is shown in blocks.*`film_start`"):
            presentations(run_of((0, lengths[0], "film"), (70, lengths[1], "film")))
    assert len(presentations(run_of((0, 56, "film"), (70, 56, "film"))).files) == 56
    blocks = (0, 4, "film", 0), (10, 5, "film", 3)
    shown = presentations(run_of(*blocks, header=f"{HEADER} film_start"))
    assert shown.numbers.tolist() == [0, 1, 2, 3]
    assert shown.times[:, 0].tolist() == [0, 2, 11, 13]
    shown = presentations(run_of((0, 4, "film"), (10, 4, "film"), film_start=8, film_stop=12))
    assert shown.numbers.tolist() == [4, 5, 4, 5]


def test_halves_of_a_film_in_two_runs_need_their_starts(run_of):
    first, second = (run_of((0, 30, "film"), name=name) for name in "12")
    (problem,) = films_across_runs([first, second])
    assert "part of film.mp4" in problem
    assert not list(films_across_runs([first, second.model_copy(update={"film_start": 30})]))
    assert not list(films_across_runs([first, second.model_copy(update={"subject": "bo"})]))


@pytest.mark.parametrize("column", ["stim_file", "stimulus_name", "Picture"])
def test_betas_are_paired_by_row(run_of, column):
    rows = [(1, "still.png"), (2, "n/a"), (3, "six.mp4"), (4, "beep.wav"), (5, "a"), (6, "n/a")]
    own = column if column == "Picture" else None
    shown = presentations(run_of(*rows, header=f"trial {column}", betas=True, stimulus_column=own))
    assert (shown.rows.tolist(), shown.row_count) == ([0, 2, 2, 2, 4], 6)
    assert shown.numbers.tolist() == [0, 0, 1, 2, 0]
