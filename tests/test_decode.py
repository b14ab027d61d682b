"""`vcflow decode` and `api.Decoder`."""

import json
import shutil

import av
import files
import numpy as np
import pytest
import study

from vcflow_core.api import Decoder, UserError
from vcflow_core.cli import main
from vcflow_core.support.store import Rows
from vcflow_core.support.tables import write_table


@pytest.fixture
def repeats(finished):
    return sorted((finished / study.DATA).glob("sub1_test_*.nii"))


@pytest.fixture
def model(finished, tmp_path):
    return shutil.copytree(finished / "results/sub1/model", tmp_path / "elsewhere")


def decode(*arguments):
    return main(["decode", *map(str, arguments)])


def test_an_average_gives_the_workflows_clips(finished, model, repeats, tmp_path):
    assert (
        decode(model, *repeats, "--average", "--onset", 4, "--duration", 24, "--out", tmp_path) == 0
    )
    made = sorted((finished / "results/sub1/videos/simulated_test").iterdir())
    assert [p.read_bytes() for p in sorted((tmp_path / "average/clips").iterdir())] == [
        p.read_bytes() for p in made
    ]
    with av.open(str(tmp_path / "average/video.mp4")) as video:
        assert (video.duration / av.time_base, video.streams.video[0].frames) == (24, 48)
    workflows = [
        line.partition("\t")[2]
        for line in (finished / "results/sub1/clips.tsv").read_text().splitlines()
    ]
    assert (tmp_path / "average/clips.tsv").read_text().splitlines() == workflows


def test_calibration_gives_the_workflows_calibrated_clips(copy, repeats, tmp_path):
    study.snakemake(copy, "results/variants/calibrated/sub1/videos")
    options = ["--average", "--onset", 4, "--duration", 24, "--out", tmp_path]
    watched = [copy / study.DATA / "sub1_train_1.dtseries.nii", "simulated_train.mp4"]
    calibration = ["--calibration", *watched, "--calibration-onset", 4]
    assert decode(copy / "results/sub1/model", *repeats, *options, *calibration) == 0
    ours, calibrated, plain = (
        [path.read_bytes() for path in sorted(folder.rglob("0*.mp4"))]
        for folder in (
            tmp_path / "average",
            copy / "results/variants/calibrated",
            copy / "results/sub1",
        )
    )
    assert ours == calibrated != plain
    assert len(list(copy.glob("work/folds/sub1/decoder-*"))) == 1


def test_an_unusable_calibration_is_refused(model, repeats, tmp_path, capsys):
    for options, message in (
        (
            ["--calibration", repeats[0], "other.mp4"],
            "not trained on it. Choose from simulated_train",
        ),
        (["--calibration", repeats[0], "simulated_train"], "only 18 clips"),
        (["--calibration-onset", 4], "need --calibration"),
    ):
        assert decode(model, repeats[0], "--out", tmp_path / "out", *options) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_model_folder_carries_its_generator(finished, repeats):
    clips = Decoder.load(finished / "results/variants/diffusion/sub1/model").decode(
        repeats, onset=4, duration=8
    )
    first_part = next(finished.glob("work/folds/sub1/generated-*-1.zarr")).name.replace(
        "-1.", "-0."
    )
    expected = Rows([finished / "work/folds/sub1" / first_part], "video")[:4]
    assert [clip.start for clip in clips] == [0, 2, 4, 6]
    assert np.abs(np.stack([clip.frames for clip in clips]).astype(int) - expected).mean() < 0.5


def test_files_are_decoded_apart_and_never_overwritten_unasked(model, repeats, tmp_path, capsys):
    out = tmp_path / "out"
    assert decode(model, *repeats, "--out", out) == 0
    first, second = (sorted((out / f"sub1_test_{n}/clips").iterdir()) for n in (1, 2))
    assert len(first) == len(second) == 21 - 3  # every volume but those of the lag
    assert first[5].read_bytes() != second[5].read_bytes()
    assert decode(model, repeats[0], "--out", out) == 1
    assert "already holds results" in capsys.readouterr().err
    assert decode(model, repeats[0], "--out", out, "--overwrite", "--duration", 4) == 0
    assert len(list((out / "sub1_test_1/clips").iterdir())) == 2
    (out / "sub1_test_1/notes.txt").touch()
    assert decode(model, repeats[0], "--out", out, "--overwrite") == 1


def test_a_damaged_or_newer_folder_is_refused(model):
    weights = model / "encoder/weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(UserError, match=r"weights\.safetensors: damaged"):
        Decoder.load(model)
    (model / "decoder/config.json").unlink()
    with pytest.raises(UserError, match=r"config\.json: missing"):
        Decoder.load(model)
    for content, message in (
        (json.dumps({"format": 99}), "format 99.*Upgrade"),
        (json.dumps({"format": 1}), "damaged at `preset`"),
        ("{", "not readable"),
    ):
        (model / "model.json").write_text(content)
        with pytest.raises(UserError, match=message):
            Decoder.load(model)
    with pytest.raises(UserError, match=r"has no model\.json"):
        Decoder.load(model.parent)


@pytest.mark.parametrize(
    ("volumes", "blank", "options", "message"),
    [
        (5, 0, [], "too short, with 5 volumes"),
        (20, 0, ["--duration", 60], "too short. Its 20 volumes"),
        (20, 6000, [], "only 33% of visual cortex"),
        (20, 0, ["--duration", 1], "holds no clip"),
    ],
)
def test_an_unusable_scan_is_refused(model, tmp_path, capsys, volumes, blank, options, message):
    data = files.noise(volumes)
    data[:, :blank] = np.nan
    assert (
        decode(
            model,
            files.cifti(tmp_path / "a.dtseries.nii", data),
            "--out",
            tmp_path / "out",
            *options,
        )
        == 1
    )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_caption_is_never_a_formula_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "a.tsv", [{"caption": "=1+1", "start": -2}])
    assert (tmp_path / "a.tsv").read_text() == "caption\tstart\n'=1+1\t-2\n"
