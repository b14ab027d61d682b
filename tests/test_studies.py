"""Studies of other shapes, and what is left out of faulty ones, through the real `snakemake`."""

import json

import files
import numpy as np
import pytest
import study
import yaml
from PIL import Image
from scipy.spatial.distance import cdist

from vcflow_core.api import UserError, load_fold, read_bold
from vcflow_core.datasets.samples import Samples, TrainingSet
from vcflow_core.stages import export_retrieval
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.pixels import to_pixels

RANDOM = np.random.default_rng(0)


def film(path, clips):
    """Coloured blocks that change every second. Gives the frames."""
    frames = (
        RANDOM.integers(256, size=(2 * clips, 4, 4, 3), dtype=np.uint8).repeat(8, 1).repeat(8, 2)
    )
    files.video(path, frames, fps=1)
    return frames


def scan(path, signal, onset=2):
    """The responses to consecutive clips that start `onset` volumes in, under noise."""
    data = np.pad(signal, ((onset + 3, 3), (0, 0))) + RANDOM.standard_normal(
        (len(signal) + onset + 6, 8921)
    )
    return files.cifti(path, (1000 + 10 * data).astype(np.float32)).name


def write_runs(folder, rows, more="", **settings):
    lines = [f"subject split stimulus bold onset {more}".split(), *rows]
    (folder / "runs.tsv").write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
    (folder / "study.yaml").write_text(yaml.safe_dump({"runs": "runs.tsv", **settings}))


def samples(folder, label):
    return Samples(list(folder.glob(f"work/fmri/prepare/{label}-*")))


def test_with_several_films_each_scan_meets_its_own_films_targets(tmp_path, models):
    """A film's brightness gives its clips' numbers, and so does the level of a scan's response."""
    films = {"b/z": "train", "b/a": "train", "a/m": "train", "z/c": "test", "c/y": "test"}
    rows = []
    for number, (name, split) in enumerate(films.items()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        levels = 2 * (24 * number + np.arange(24))
        files.video(tmp_path / f"{name}.mp4", files.greys(levels.repeat(2)), fps=1)
        signal = 100 * (np.arange(8921) // 30 == levels[:, None])
        for who in ["ann"] if split == "test" else ["bo", "cy"][: 1 + number % 2]:
            rows.append(
                (
                    who,
                    split,
                    f"{name}.mp4",
                    scan(tmp_path / f"{who}{9 - number}.dtseries.nii", signal),
                    4,
                )
            )
    write_runs(tmp_path, rows, **models)
    study.snakemake(tmp_path, "results/ann/fold.json")

    fold, clip = load_fold(tmp_path, "ann"), Clip(models["targets"]["clip"]["model"])
    assert len(fold.test.bold) == 48
    for part in (fold.training, fold.validation, fold.test):
        levels = part.bold[:][:, :8910].reshape(-1, 297, 30).mean(axis=2).argmax(axis=1)
        expected = clip.embed_pixels(to_pixels(np.stack(files.greys(levels, (32, 32))))).numpy()
        embedded = part.targets["image"][:][:, 0].astype(np.float32)
        distances = cdist(embedded, expected, "cosine")
        assert np.abs(levels[distances.argmin(axis=1)] - levels).max() <= 2


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Three people, each with two showings of a film of 80 clips, and two of a test film."""
    folder = tmp_path_factory.mktemp("faulty")
    frames, signal = film(folder / "train.mp4", 80), files.noise(100)
    test = np.concatenate([film(folder / "test.mp4", 16), frames[40:48]])
    files.video(folder / "test.mp4", test, fps=1)
    rows = [
        (who, split, f"{split}.mp4", scan(folder / f"{who}_{split}{n}.dtseries.nii", own, late), 4)
        for who in ("ann", "bo", "cy")
        for split, own in (("train", signal[:80]), ("test", signal[80:]))
        for n in (1, 2)
        for late in [
            22
            if (who, split, n) == ("bo", "train", 2)
            else 9
            if (who, n, split) == ("cy", 2, "test")
            else 2
        ]
    ]
    data = read_bold(folder / "ann_test1.dtseries.nii").data.copy()
    data[:2] *= 1.5
    data[9] = 0
    files.cifti(folder / "ann_test1.dtseries.nii", data)
    write_runs(folder, rows)
    return folder, study.snakemake(folder, "results/ann/excluded.tsv", "results/cy/quality.json")


def test_bad_volumes_a_run_out_of_sync_and_a_shared_scene_are_left_out_and_listed(faulty):
    folder, said = faulty
    listed = study.table(folder / "results/ann/excluded.tsv")
    assert listed.query("kind == 'run'").bold.tolist() == ["bo_train2.dtseries.nii"]
    assert "40 s later" in listed.query("kind == 'run'").reason.item()
    assert set(listed.query("kind == 'volumes'").which) == {"0", "1", "9"}
    scene = listed[listed.reason.str.contains("test.mp4")]
    assert (set(scene.which), len(scene)) == ({"train.mp4: 20-23"}, 4)
    assert said.count("left out:") == 1

    selection = next(folder.glob("work/folds/select_samples/bo+cy-*"))
    stores = [next(folder.glob(f"work/fmri/prepare/{who}_train-*")) for who in ("bo", "cy")]
    learnt = TrainingSet(stores, selection)
    assert not {20, 21, 22, 23} & set(learnt.seen)
    assert [len(own) for own in learnt.repeats[0].values()] == [1, 2]
    assert len(samples(folder, "ann_test").repeats[4][0]) == 1


def test_a_test_run_out_of_sync_stops_scoring_and_is_never_left_out(faulty):
    folder, _ = faulty
    assert {len(own[0]) for own in samples(folder, "cy_test").repeats.values()} == {2}
    with pytest.raises(UserError, match=r"cy_test2.*cannot be scored: out of sync"):
        export_retrieval.run(folder, folder / "results/cy/quality.json", folder / "out", False)


def test_a_scan_that_was_saved_again_is_not_another_person(tmp_path):
    film(tmp_path / "film.mp4", 20)
    first = scan(tmp_path / "ann.dtseries.nii", files.noise(20))
    files.cifti(tmp_path / "bo.dtseries.nii", read_bold(tmp_path / first).data.astype(np.float64))
    write_runs(
        tmp_path, [(who, "train", "film.mp4", f"{who}.dtseries.nii", 4) for who in ("ann", "bo")]
    )
    assert "holds the same data as" in study.snakemake(
        tmp_path, "results/ann/quality.json", fails=True
    )


def test_one_film_and_groups_of_people(tmp_path):
    film(tmp_path / "film.mp4", 100)
    signal, people = files.noise(100), [f"p{n}" for n in range(6)]
    rows = [
        (
            who,
            "both",
            "film.mp4",
            scan(tmp_path / f"{who}_{half}.dtseries.nii", own),
            4,
            100 * half,
            100 * half + 100,
        )
        for who in people
        for half, own in enumerate(np.split(signal, 2))
    ]
    write_runs(tmp_path, rows, "film_start film_stop", folds=2)
    plan = study.planned(tmp_path)
    wanted = {
        "train_decoder": 3,
        "fit_method": 2,
        "report": 6,
        "export_full_model": 1,
        "cache_clip": 1,
    }
    assert wanted.items() <= plan.items()
    assert study.planned(tmp_path, "results/people.tsv")["train_encoder"] == 3  # 1, 2 and 3 people
    study.snakemake(tmp_path, "results/p0/excluded.tsv")
    assert [
        path.name.partition("-")[0] for path in tmp_path.glob("work/folds/select_samples/p*")
    ] == ["p1+p3+p5"]
    assert samples(tmp_path, "p1_train").seen.tolist() == list(range(70))
    assert samples(tmp_path, "p0_test").seen.tolist() == list(range(80, 100))


def test_betas_of_images_that_nobody_shares_are_paired_by_row(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/unfetched.png").symlink_to("absent")
    rows = []
    for who in ("ann", "bo"):
        names = [f"{who}{n:02d}.png" for n in RANDOM.permutation(20)]
        for name in names:
            Image.fromarray(RANDOM.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(
                tmp_path / "images" / name
            )
        (tmp_path / f"{who}.tsv").write_text("\n".join(["stim_file", "n/a", *names]))
        maps = RANDOM.standard_normal((21, 8921)).astype(np.float32)
        maps[np.arange(1, 21), [int(name[-6:-4]) for name in names]] = 100
        rows.append(
            (
                who,
                "both",
                "images",
                files.cifti(tmp_path / f"{who}.dtseries.nii", maps, 0).name,
                0,
                f"{who}.tsv",
                True,
            )
        )
    write_runs(tmp_path, rows, "events betas")
    study.snakemake(tmp_path, "results/ann/quality.json")
    assert (
        json.loads((tmp_path / "results/ann/quality.json").read_text())["agreement_with_others"]
        is None
    )
    found = [
        samples(tmp_path, f"{who}_{split}") for who in ("ann", "bo") for split in ("train", "test")
    ]
    assert sum(len(each.seen) for each in found[1::2]) == 8
    for each in found:
        for clip in each.seen:
            (window,) = each.window[np.array(each.repeats[clip][0])]
            assert set(window.argmax(axis=1)) == {int(each.files[each.video[clip]].stem[-2:])}

    (tmp_path / "ann.tsv").write_text("\n".join(["stim_file", *names]))
    assert "has 21 maps, and ann.tsv has 20 rows" in study.snakemake(
        tmp_path, options=["-n"], fails=True
    )


def test_a_scan_that_stops_with_its_film_and_a_run_with_no_usable_test_clip(tmp_path):
    film(tmp_path / "film.mp4", 100)
    rows = []
    for who in ("ann", "bo"):
        for start, stop in ((0, 82), (82, 100)):
            data = 1000 + RANDOM.standard_normal((stop - start + 2, 8921), np.float32)
            bold = files.cifti(tmp_path / f"{who}{start}.dtseries.nii", data).name
            rows.append((who, "both", "film.mp4", bold, 4, 2 * start, 2 * stop))
    write_runs(tmp_path, rows, "film_start film_stop")
    study.snakemake(tmp_path, "results/ann/excluded.tsv", "results/ann/quality.json")
    assert samples(tmp_path, "ann_test").seen.tolist() == list(range(82, 97))


def test_each_persons_own_encoding_of_a_film_gives_the_same_validation_clips(tmp_path):
    frames, signal = film(tmp_path / "0.mp4", 100), files.noise(100)
    film(tmp_path / "test.mp4", 10)
    rows = [("ann", "test", "test.mp4", scan(tmp_path / "ann.dtseries.nii", signal[:10]), 4)]
    for n in range(5):
        files.video(tmp_path / f"{n}.mp4", frames.repeat(n + 1, axis=1), fps=1)
        rows.append((f"p{n}", "train", f"{n}.mp4", scan(tmp_path / f"{n}.dtseries.nii", signal), 4))
    write_runs(tmp_path, rows)
    study.snakemake(tmp_path, "results/ann/excluded.tsv")
    stores = sorted(tmp_path.glob("work/fmri/prepare/p*"))
    learnt = TrainingSet(stores, study.made(tmp_path, "select_samples")[0])
    assert not set(learnt.numbers[learnt.training]) & set(learnt.numbers[learnt.validation])
    assert len(learnt.training) > 250
