"""`vcflow decode` and `api.Decoder`."""

import json
import shutil

import av
import files
import numpy as np
import pandas as pd
import pytest
import study
import torch

from vcflow_core.api import Decoder, UserError, read_bold
from vcflow_core.cli import main
from vcflow_core.decoding.scans import prepare_scans
from vcflow_core.stimuli.video import cut_clips
from vcflow_core.support.results import write_table
from vcflow_core.support.store import Store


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
    assert len(study.made(copy, "train_decoder")) == 1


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
    parts = [Store(path)["video"][:4] for path in study.made(finished, "generate")]
    assert [clip.start for clip in clips] == [0, 2, 4, 6]
    frames = np.stack([clip.frames for clip in clips]).astype(int)
    assert min(np.abs(frames - part).mean() for part in parts if part.shape == frames.shape) < 0.5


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
    for name in ("notes.txt", "clips/20240101.mp4", "masks/.notes", "clips/more/0000.mp4"):
        (own := out / "sub1_test_1" / name).parent.mkdir(exist_ok=True)
        own.touch()
        assert decode(model, repeats[0], "--out", out, "--overwrite") == 1
        own.unlink()


def test_numbers_come_without_video_and_equal_the_workflows(finished, model, repeats, tmp_path):
    options = "--average", "--onset", 4, "--duration", 24, "--no-video", "--query", "a cat", "=sky"
    assert decode(model, *repeats, *options, "--out", tmp_path) == 0
    ours, workflows = tmp_path / "average", finished / "results/sub1"
    assert not list(ours.rglob("*.mp4"))
    for name in ("probabilities.tsv", "evidence.tsv"):
        assert study.table(ours / name).equals(study.table(workflows / name).drop(columns="video"))

    decoder, scans = Decoder.load(model), list(map(read_bold, repeats))
    clips = decoder.decode(scans, onset=4, duration=24, video=False)
    table = study.table(ours / "clips.tsv")
    assert [(clip.frames, clip.confidence) for clip in clips] == [
        (None, c) for c in table.confidence
    ]
    assert all(clip.probabilities[name] >= 0.5 for clip in clips for name in clip.concepts)
    np.testing.assert_allclose(
        [clip.embedding for clip in clips], np.load(workflows / "embeddings.npy")
    )
    asked = decoder.query(scans, ["a cat", "=sky"], onset=4, duration=24)
    np.testing.assert_allclose(asked, table[["a cat", "'=sky"]], atol=1e-4)


def test_bad_volumes_are_left_out_and_a_clip_of_noise_gets_no_words(model, repeats, tmp_path):
    data = read_bold(repeats[0]).data.copy()
    data[8] = np.nan
    scan = files.cifti(tmp_path / "a.dtseries.nii", data)
    assert decode(model, scan, "--out", tmp_path) == 0
    assert study.table(tmp_path / "a/excluded.tsv").which.tolist() == [8, 5]
    assert "0005" not in study.table(tmp_path / "a/clips.tsv")["clip"].tolist()
    with av.open(str(tmp_path / "a/video.mp4")) as video:
        assert video.duration / av.time_base == 36

    decoder = Decoder.load(model)
    watched = prepare_scans(decoder.manifest, repeats[0])
    watched.repeats[0].responses[:5] = files.noise(5)
    noise, *_, last = decoder.predict(watched, tmp_path / "store", False).clips
    assert (noise.caption, noise.concepts, noise.confidence) == ("", [], 0.5)
    assert last.caption
    scrambled = np.random.default_rng(0).permutation(data, axis=1)
    with pytest.raises(UserError, match="unlike any scan"):
        decoder.decode(files.cifti(tmp_path / "b.dtseries.nii", scrambled), video=False)


def test_a_library_is_indexed_once_and_never_gives_a_test_film(
    finished, model, repeats, tmp_path, capsys
):
    library = tmp_path / "library"
    shutil.copytree(finished / study.DATA / "simulated_images", library / "stills")
    shutil.copy(finished / study.DATA / "simulated_test.mp4", library / "renamed.mp4")
    (library / "broken.jpg").write_text("not a picture")
    for out, indexes in (("first", True), ("again", False)):
        assert decode(model, repeats[0], "--library", library, "--out", tmp_path / out) == 0
        assert ("indexing" in capsys.readouterr().err) == indexes
    matches = study.table(tmp_path / "again/sub1_test_1/matches.tsv")
    assert matches.source.str.startswith("stills/").all()
    assert matches.groupby("clip").probability.sum().between(0.4, 1.001).all()
    assert len(list(tmp_path.glob("again/*/retrieved/*.mp4"))) == 18
    assert study.table(tmp_path / "again/sub1_test_1/clips.tsv").source.str.match("retrieved").all()


def test_the_workflows_library_never_gives_a_reencoded_test_film(copy):
    (copy / "library").mkdir()
    frames = np.concatenate(list(cut_clips(copy / study.DATA / "simulated_test.mp4", 6, 96)))
    files.video(copy / "library/leak.mkv", frames, fps=3)
    files.video(copy / "library/other.mkv", frames[::-1, ::-1, ::-1].copy(), fps=3)
    study.snakemake(
        copy, "results/sub1/matches.tsv", settings={"generation": {"library": "library"}}
    )
    assert set(study.table(copy / "results/sub1/matches.tsv").source) == {
        "other.mkv",
        "simulated_train.mp4",
    }


def test_a_model_trained_with_confounds_refuses_scans_without(model, repeats):
    manifest = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(manifest | {"with_confounds": True}))
    with pytest.raises(UserError, match="confounds regressed out"):
        Decoder.load(model).decode(repeats)


def test_a_full_gpu_is_not_blamed_on_the_model(model, repeats, tmp_path, capsys, monkeypatch):
    def full(_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("vcflow_core.training.fit_encoder.frozen", full)
    assert decode(model, repeats[0], "--out", tmp_path) == 1
    assert "the GPU ran out of memory" in capsys.readouterr().err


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
        (20, 0, ["--duration", 60], "13 of 30 clips would be left out"),
        (20, 0, [], "unlike any scan that the model knows"),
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
    assert not list(tmp_path.glob("out/*"))


def test_a_caption_is_never_a_formula_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "a.tsv", pd.DataFrame([{"caption": "=1+1", "start": -2}]))
    assert (tmp_path / "a.tsv").read_text() == "caption\tstart\n'=1+1\t-2\n"
