"""Each kind of change, against the exact rules that it reruns on the way to metrics.json."""

import os
import shutil

import files
import pytest
import study

METRICS = "results/sub1/metrics.json"
SCORES = {"evaluate"}
VIDEOS = {"export_videos"} | SCORES
FRAMES = {"generate"} | VIDEOS
TEST = {"decode", "score_retrieval"} | FRAMES
DECODER = {"train_decoder", "export_model"} | TEST
ENCODER = {"train_encoder"} | DECODER
TRAINING = {"pretrain"} | ENCODER
PAIRING = {"shift_hrf", "check_quality", "fit_baselines"}
CLEANING = {"zscore"} | PAIRING
SCANS = {"align_surface", "extract_rois"} | CLEANING
TARGETS = {"cut_clips", "cache_clip", "label_clips"}


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in study.snakemake(
        finished, "results/sub1/report.html", "results/generators.tsv"
    )


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        (
            {
                "hardware": {"micro_batch": 2, "gpus": 2, "compile": True},
                "demo": {"seed": 3},
                "variants": {"new": {"seed": 1}},
            },
            set(),
        ),
        ({"fmri": {"lag_seconds": 4}}, PAIRING | TRAINING),
        ({"fmri": {"window": 1}}, PAIRING | TRAINING),
        ({"encoder": {"linear": {"rank": 4}}}, ENCODER),
        ({"calibration_minutes": 2}, TEST),
        ({"fmri": {"detrend_order": 2}}, CLEANING | TRAINING),
        ({"fmri": {"roi_scheme": "B"}}, {"extract_rois"} | CLEANING | TRAINING),
        (
            {"targets": {"frames": {"size": 48}}},
            TARGETS | {"cache_vae", "cache_truth", "fit_baselines"} | TRAINING,
        ),
        ({"targets": {"clip": {"grid": 1}}}, {"cache_clip", "fit_baselines"} | TRAINING),
        ({"targets": {"vae": {"size": 16}}}, {"cache_vae", "fit_baselines"} | DECODER),
        ({"targets": {"labels": {"mask_size": 4}}}, {"label_clips"} | DECODER),
        ({"seed": 1, "contrast": {"temperature": 0.2}}, TRAINING),
        ({"encoder": {"prior": {"depth": 2}}, "training": {"encoder": {"epochs": 3}}}, ENCODER),
        ({"decoder": {"losses": {"mask": 0}}, "training": {"decoder": {"epochs": 3}}}, DECODER),
        ({"training": {"validation": {"share": 0.2}}}, {"fit_baselines"} | TRAINING),
        (
            {"generation": {"generator": "diffusion", "diffusion": {"steps": 2}}},
            {"export_model"} | FRAMES,
        ),
        (
            {"evaluation": {"video_classifier": "another"}},
            {"fetch_weights", "cache_truth"} | SCORES,
        ),
    ],
)
def test_a_changed_setting(finished, change, rules):
    assert set(study.planned(finished, METRICS, settings=change)) == rules


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def older_scan(name, volumes):
    def replace(data):
        os.utime(files.cifti(data / f"{name}.dtseries.nii", files.noise(volumes)), (1e9, 1e9))

    return replace


def reordered_table(data):
    header, *rows = (data / "runs.tsv").read_text().splitlines()
    (data / "runs.tsv").write_text("\n".join([header.upper(), *rows[::-1]]).replace("\t", ";"))


def added_run(subject):
    def add(data):
        shutil.copy(data / "sub2_train_1.dtseries.nii", data / "new.dtseries.nii")
        with (data / "runs.tsv").open("a") as table:
            table.write(f"{subject}\ttrain\tsimulated_train.mp4\tnew.dtseries.nii\t4\n")

    return add


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        (reordered_table, set()),
        (older_scan("sub1_test_1", 22), SCANS | TEST),
        (older_scan("sub1_train_1", 52), SCANS - {"fit_baselines"} | SCORES),
        (older_scan("sub2_train_1", 52), SCANS | ENCODER),
        (older_scan("viewer1_images", 46), SCANS - {"fit_baselines", "check_quality"} | TRAINING),
        (added_run("sub4"), SCANS | ENCODER),
        (
            lambda data: edit(
                data / "runs.tsv", "sub1_test_1.dtseries.nii\t4.0", "sub1_test_1.dtseries.nii\t5"
            ),
            PAIRING | TEST,
        ),
        (
            lambda data: edit(data / "viewer1_events.tsv", "\n6\t6", "\n6\t5"),
            {"shift_hrf"} | TRAINING,
        ),
        (lambda data: edit(data / "../../labels.tsv", "Cat", "dog"), {"label_clips"} | SCORES),
        (
            lambda data: files.video(data / "simulated_test.mp4", files.greys([5] * 24), fps=1),
            TARGETS | {"cache_truth"} | PAIRING | TEST,
        ),
    ],
)
def test_a_changed_input(copy, change, rules):
    change(copy / study.DATA)
    plan = study.planned(copy, METRICS)
    assert set(plan) == rules
    assert plan.get("align_surface", 1) == 1


def test_an_added_run_is_the_only_one_that_is_read_and_cleaned(copy):
    def stores():
        return {
            path: path.stat().st_mtime_ns for path in copy.glob("work/fmri/sub2/train/*/*.zarr")
        }

    before, (index,) = stores(), copy.glob("work/fmri/sub2/train/zscored-*.json")
    added_run("sub2")(copy / study.DATA)
    older_scan("sub2_train_1", 52)(copy / study.DATA)
    study.snakemake(copy, str(index.relative_to(copy)))
    assert (len(before), len(stores())) == (6, 9)  # three stages of each run
    assert len(before.items() & stores().items()) == 3  # the one that stayed as it was


def test_changed_code_but_not_a_comment_or_a_reinstall(finished, tmp_path, monkeypatch):
    for name in ("vcflow_core", "workflow", "envs"):
        shutil.copytree(study.ROOT / name, tmp_path / name, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(study.ROOT / name, tmp_path)
    monkeypatch.setattr(study, "SNAKEMAKE", [*study.SNAKEMAKE[:2], str(tmp_path / "Snakefile")])
    hed = tmp_path / "vcflow_core/model/hed.py"
    edit(hed, '"""The text-driven', '# A comment.\n"""Another docstring.')
    assert study.planned(finished, METRICS) == {}
    edit(hed, "nn.SiLU()", "nn.ReLU()")
    assert set(study.planned(finished, METRICS)) == DECODER


def test_the_demo_is_the_default_and_pretrains_once_for_all_folds(tmp_path):
    plan = study.planned(tmp_path)
    assert {
        "simulate": 1,
        "pretrain": 1,
        "cache_vae": 1,
        "train_encoder": 3,
        "report": 3,
    }.items() <= plan.items()
