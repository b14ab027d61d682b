"""Each kind of change, against the exact rules that it reruns on the way to metrics.json."""

import json
import os
import shutil
import subprocess
from contextlib import chdir, suppress

import files
import pytest
import study
import yaml

from vcflow_core.api import UserError
from vcflow_core.cli import main
from vcflow_core.config import SHARED, load_settings, merge
from vcflow_core.wiring.job import STAGES
from vcflow_core.wiring.pipeline import Pipeline
from vcflow_core.wiring.plan import Plan
from vcflow_core.wiring.table import results

METRICS = "results/sub1/metrics.json"
FRAMES = {"generate", "score_frames"}
TEST = {"decode", "score_retrieval", "match_library"} | FRAMES
DECODER = {"train_decoder"} | TEST
ENCODER = {"train_encoder", "sample_prior", "fit_encoding"} | DECODER
FOLD = {"choose_detrending", "fit_method"} | ENCODER
SELECTION = {"select_samples", "pretrain"} | FOLD
SCANS = {"prepare", "compare_runs"}
TARGETS = {"cut_clips", "cache_clip", "label_clips", "cache_truth", "find_overlap"}


def redone(folder, settings=None):
    """The rules that would compute something. The others only copy it into results/."""
    plan = study.planned(folder, METRICS, settings=settings)
    return {rule for rule in plan if not STAGES[rule].is_result}


def test_a_second_run_does_nothing(finished):
    output = study.snakemake(finished, "results/sub1/report.html", "results/compared.tsv")
    assert "Nothing to be done" in output


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"hardware": {"micro_batch": 2, "gpus": 2}, "demo": {"seed": 3}}, set()),
        ({"fmri": {"lag_seconds": 4}}, SCANS | SELECTION),
        ({"fmri": {"roi_scheme": "B"}}, DECODER),
        ({"encoder": {"linear": {"rank": 4}}}, ENCODER),
        ({"calibration_minutes": 2}, TEST),
        ({"targets": {"frames": {"size": 48}}}, TARGETS | {"cache_vae"} | SELECTION),
        ({"targets": {"vae": {"size": 16}}}, {"cache_vae", "fit_method"} | DECODER),
        ({"seed": 1}, {"pretrain"} | ENCODER),
        ({"decoder": {"losses": {"mask": 0}}}, DECODER),
        ({"generation": {"generator": "diffusion", "diffusion": {"steps": 2}}}, FRAMES),
        (
            {"evaluation": {"video_classifier": "other"}},
            {"fetch_weights", "cache_truth", "score_frames"},
        ),
    ],
)
def test_a_changed_setting(finished, change, rules):
    assert redone(finished, change) == rules


def other_values(value, path=()):
    """For each setting, the overrides that might change it validly."""
    if isinstance(value, dict):
        for name, each in value.items():
            for where, options in other_values(each, (*path, name)):
                yield where, [{name: option} for option in options]
    elif isinstance(value, bool):
        yield path, [not value]
    elif isinstance(value, int | float):
        yield path, [2 * value or 1, value / 2, 0.5]
    elif isinstance(value, list):
        yield path, [value[:-1], ["."], [0]]
    else:
        words = "B", "ridge", "own", "blurry", "clip", "linspace", "lightning"
        yield path, [*(w for w in words if w != value), 1, 2, {"model": "a", "file": "b"}]


def test_every_setting_changes_the_key_of_some_intermediate(copy):
    used = {"generation": {"generator": "diffusion"}, "targets": {"labels": {"detector": "some"}}}
    base = merge(yaml.safe_load((copy / "study.yaml").read_text()), used)
    settings = load_settings(base).model_dump(mode="json", exclude={*SHARED, "preset"})
    del settings["fmri"]["schemes"]["B"], settings["targets"]["label_table"]

    def keys(change):
        plan = Plan(pipeline.study, load_settings(merge(base, change)), "", {})
        plan.variants[""] = plan
        jobs = results.evaluate(plan, "sub1").ancestry(set())
        return {job.key for job in jobs if not job.stage.is_result}

    def changes_a_key(change):
        with suppress(UserError):
            return keys(change) != before

    with chdir(copy):
        pipeline = Pipeline(base)
        before = keys({})
        idle = [
            path for path, options in other_values(settings) if not any(map(changes_a_key, options))
        ]
    assert idle == []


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


def moved_data(data):
    data.rename(data.with_name("elsewhere"))
    settings = yaml.safe_load((data.parents[1] / "study.yaml").read_text())
    (data.parents[1] / "study.yaml").write_text(
        yaml.safe_dump(settings | {"runs": "my data/elsewhere/runs.tsv"})
    )


def later_onset(data):
    edit(data / "runs.tsv", "sub1_test_1.dtseries.nii\t4.0", "sub1_test_1.dtseries.nii\t5")


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        (reordered_table, set()),
        (moved_data, set()),
        (older_scan("sub1_train_1", 52), SCANS),
        (older_scan("sub2_train_1", 52), SCANS | SELECTION - {"pretrain"}),
        (later_onset, SCANS | TEST | {"fit_method"}),
        (
            lambda data: edit(data / "../../labels.tsv", "Cat", "dog"),
            {"label_clips", "score_frames"},
        ),
    ],
)
def test_a_changed_input_even_without_snakemakes_records(copy, change, rules):
    shutil.rmtree(copy / ".snakemake")
    change(copy / study.DATA)
    assert redone(copy) == rules


def test_a_plain_copy_of_the_folder_reruns_nothing(finished, tmp_path):
    subprocess.run(["cp", "-r", finished, tmp_path / "copy"], check=True)
    for number, path in enumerate(sorted((tmp_path / "copy").rglob("*"))):
        os.utime(path, (1e9 + number, 1e9 + number))  # so work/ is newer than results/
    assert study.planned(tmp_path / "copy", "results/sub1/report.html") == {}


def test_a_new_test_film_that_overlaps_nothing_retrains_nothing(copy):
    files.video(copy / study.DATA / "simulated_test.mp4", files.greys([5] * 24), fps=1)
    study.snakemake(copy, "results/sub1/model")
    assert len(list(copy.glob("work/folds/train_decoder/sub*"))) == 2
    assert [len(study.made(copy, s)) for s in ("pretrain", "train_encoder", "train_decoder")] == [
        1
    ] * 3


def test_logic_reruns_its_stages_but_wording_and_a_reinstall_do_not(
    finished, tmp_path, monkeypatch
):
    for name in ("vcflow_core", "workflow", "envs"):
        shutil.copytree(study.ROOT / name, tmp_path / name, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(study.ROOT / name, tmp_path)
    monkeypatch.setattr(study, "SNAKEMAKE", [*study.SNAKEMAKE[:2], str(tmp_path / "Snakefile")])
    core = tmp_path / "vcflow_core"
    edit(core / "model/hed.py", '"""The text-driven', '# A comment.\n"""Another docstring.')
    edit(core / "training/loop.py", "training diverged", "it blew up")
    edit(core / "training/fit_encoder.py", "the lags of the window weigh", "lags:")
    edit(core / "fmri/formats/readers.py", "It looks like milliseconds", "In ms")
    edit(core / "settings.py", "must be a multiple of", "is to be divisible by")
    assert study.planned(finished, METRICS) == {}
    for file, old, new, rules in (
        ("model/hed.py", "nn.SiLU()", "nn.ReLU()", DECODER),
        ("model/switches.py", '["subject", "generic"]', '["subject"]', {"pretrain"} | ENCODER),
    ):
        edit(core / file, old, new)
        assert redone(finished) == rules
    edit(core / "support/clips.py", "(frames - 1) // 2", "frames // 2")
    assert redone(finished) > {"cache_clip", "label_clips"} | ENCODER


def test_the_same_training_is_planned_once(copy):
    rows = ""
    for person in range(6):
        files.cifti(copy / study.DATA / f"{person}.dtseries.nii", files.noise(22, person))
        rows += f"new{person}\ttest\tsimulated_test.mp4\t{person}.dtseries.nii\t4\n"
    with (copy / study.DATA / "runs.tsv").open("a") as table:
        table.write(rows)
    plan = study.planned(copy, *(f"results/new{person}/videos" for person in range(6)))
    assert (plan["train_encoder"], plan["train_decoder"], plan["decode"]) == (1, 1, 6)
    variants = "scheme_b", "with_sara", "hed_caption", "hed_concept", "hed_mask", "hed_motion"
    plan = study.planned(copy, *(f"results/variants/{name}/new0/videos" for name in variants))
    assert (plan["train_encoder"], plan["sample_prior"], plan["train_decoder"]) == (1, 1, 6)


def test_a_replaced_model_is_kept_until_vcflow_clean(copy, capsys):
    """The results here have no stamps, like those of release 0.1.0."""
    shutil.rmtree(copy / "results/sub1/.keys")
    manifest = copy / "results/sub1/model/model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"seed": 77}))
    (stray := copy / "work/folds/sub1/decoder-0badf00d").mkdir(parents=True)
    study.snakemake(copy, "results/sub1/model")
    (kept,) = copy.glob("results/sub1/earlier_models/*/model.json")
    assert [json.loads(path.read_text())["seed"] for path in (kept, manifest)] == [77, 0]

    options = [
        "--directory",
        str(copy),
        "--configfile",
        str(copy / "study.yaml"),
        "--config",
        "seed=5",
    ]
    with chdir(copy):
        assert main(["clean", "--dry-run", *options]) == 0
        assert "earlier_models" in capsys.readouterr().out
        assert kept.exists()
        assert main(["clean", *options]) == 0
    assert not kept.exists()
    assert not stray.exists()
    assert study.planned(copy, "results/compared.tsv").keys() <= {
        name for name, stage in STAGES.items() if stage.is_result
    }


def test_the_demo_is_the_default_and_pretrains_once_for_all_folds(tmp_path):
    wanted = {"simulate": 1, "pretrain": 1, "cache_vae": 1, "train_encoder": 3, "report": 3}
    assert wanted.items() <= study.planned(tmp_path).items()


def test_a_deleted_input_is_made_again_although_a_later_input_is_there(copy):
    """The plan leaves out the inputs that others imply, and must not lose this one."""
    for stage in ("fmri/prepare/sub2_train", "folds/fit_encoding/"):
        for link in copy.glob(f"work/{stage}*-*"):
            link.unlink()
    shutil.rmtree(copy / "results/sub1/model")
    assert {"fit_encoding", "prepare"} <= {*study.planned(copy, "results/sub1/model")}
