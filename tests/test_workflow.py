"""The workflow, through the real `snakemake` command."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from itertools import product

import av
import files
import nibabel
import numpy as np
import pytest
import study
from conftest import MARKUP

from vcflow_core.config import load_settings
from vcflow_core.stages import decode, score_retrieval
from vcflow_core.support.store import Store

METRICS = "results/sub1/metrics.json"
OF_VIDEO = {"frame_50way", "frame_2way", "ssim", "psnr", "video_50way", "video_2way", "clip_pcc"}
SCORES = "results/sub1/scores.tsv"
OF_RETRIEVAL = {"retrieval_top1", "retrieval_2way", "retrieval_top1_single"}
OF_RETRIEVAL |= {"identification_top1", "identification_2way"}
OF_TASKS = {"caption_similarity", "concept_iou", "mask_iou", "motion"}


def test_a_fold_leaves_exactly_these_results(finished):
    clips = [f"simulated_test/{n:04d}" for n in range(12)]
    halves = product(("encoder", "decoder"), ("config.json", "weights.safetensors", "history.json"))
    model = "model.json decoder/tokenizer.json encoder/template.safetensors encoding/captions.json"
    results = finished / "results/sub1"
    assert {str(path.relative_to(results)) for path in results.glob("**/[!.]*.*")} == {
        *(f"{name}.json" for name in ("metrics", "retrieval", "baselines", "quality", "fold")),
        *(f"{name}.tsv" for name in ("clips", "scores", "excluded", "matches", "evidence")),
        *("probabilities.tsv", "embeddings.npy", "report.html", "methods.md", "quality.png"),
        *(f"model/{name}" for name in [*model.split(), "encoding/weights.safetensors"]),
        *(f"model/{half}/{name}" for half, name in halves),
        *(
            f"figures/{n}"
            for n in ("cortex.png", "subjects.png", "streams.dscalar.nii", "figures.json")
        ),
        *(f"videos/{clip}.mp4" for clip in clips),
        *(f"masks/{clip}.png" for clip in clips),
    }
    assert nibabel.load(results / "figures/streams.dscalar.nii").shape == (3, 8921)
    assert study.table(results / "clips.tsv").start.tolist() == list(range(0, 24, 2))
    assert study.table(results / "excluded.tsv").empty


def test_vcflow_itself_beats_chance_on_an_unseen_person(finished, tmp_path):
    """On their scans of the training film: the test film has too few shots to tell."""
    fold = json.loads((finished / "results/sub1/fold.json").read_text())
    parts = (finished / "results/sub1/model" / name for name in ("encoder", "decoder", "encoding"))
    (scans,) = finished.glob("work/fmri/prepare/sub1_train-*")
    names = load_settings({}).targets.labels.concepts.names
    decode.run(*parts, finished / fold["selection"], scans, tmp_path / "predicted", names, 0)
    clip = [finished / path for path in fold["clip"]]
    score_retrieval.run(tmp_path / "predicted", {}, clip, tmp_path / "scored")
    scores = json.loads((tmp_path / "scored/scores.json").read_text())["metrics"]
    for name in ("retrieval_2way", "identification_2way"):
        assert scores[name]["value"] > 0.75
        assert scores[name]["p"] < 0.01


def test_each_clips_scores_average_to_the_summary(finished):
    found, each = json.loads((finished / METRICS).read_text()), study.table(finished / SCORES)
    for name, score in found["metrics"].items():
        assert each[name].mean() == pytest.approx(score["value"])
    assert each.published_ssim.mean() == pytest.approx(found["published_protocol"]["ssim"]["value"])


@pytest.mark.parametrize("path", [METRICS, "results/variants/diffusion/sub1/metrics.json"])
def test_metrics_json_keeps_its_layout(finished, path):
    found = json.loads((finished / path).read_text())
    about = {
        "subject": "sub1",
        "trained_on": ["sub2", "sub3"],
        "preset": "small",
        "simulated": True,
        "calibration_minutes": 0,
        "clips": 12,
        "repeats": 2,
    }
    assert about.items() <= found.items()
    assert set(found["metrics"]) == OF_VIDEO | OF_RETRIEVAL | OF_TASKS
    assert set(found["published_protocol"]) == OF_VIDEO
    assert all(
        {"value", "ci95", "shuffled", "p"} <= set(score) for score in found["metrics"].values()
    )
    assert found["baselines"]["mean"]["retrieval_top1"]["value"] == pytest.approx(1 / 12)
    assert found["baselines"]["ridge"]["retrieval_2way"]["value"] > 0.6
    assert found["settings"]["fmri"]["lag_seconds"] == 6
    assert ("stable_diffusion" in found["models"]) == ("diffusion" in path)
    assert not any("sub1_train" in each["path"] for each in found["inputs"])


def test_variants_share_what_they_have_in_common(finished):
    assert len(study.made(finished, "train_decoder")) == 1
    rows = study.table(finished / "results/compared.tsv").query("protocol == 'metrics'")
    assert rows.method.tolist() == [
        "diffusion",
        "mine, retrieved from a library",
        "VCFlow",
        "shuffled",
    ]
    diffusion = rows.iloc[0]
    assert (float(diffusion.retrieval_2way_difference), float(diffusion.retrieval_2way_p)) == (0, 1)
    assert float(diffusion.psnr_difference) != 0


def test_the_docs_own_method_gets_videos_scores_and_a_paired_comparison(finished):
    assert len((study.ROOT / "docs/my_method.py").read_text().splitlines()) < 40
    results = finished / "results/variants/mine/sub1"
    assert len(list(results.glob("videos/simulated_test/*.mp4"))) == 12
    found = json.loads((results / "metrics.json").read_text())
    assert (found["method"], found["retrieved"]) == ("my_method.py", True)
    assert found["metrics"]["retrieval_2way"]["value"] > 0.6
    assert found["metrics"]["identification_2way"] == found["metrics"]["retrieval_2way"]
    row = study.table(finished / "results/compared.tsv").iloc[1]
    difference = (
        study.table(results / "scores.tsv").psnr - study.table(finished / SCORES).psnr
    ).mean()
    assert float(row.psnr_difference) == pytest.approx(difference, abs=1e-4)
    assert float(row.psnr_low) < difference < float(row.psnr_high)
    assert 0 < float(row.psnr_p) <= 1
    assert (
        study.table(results / "clips.tsv").source.str.match("retrieved from simulated_train").all()
    )
    with av.open(str(results / "videos/simulated_test/0000.mp4")) as video:
        assert video.metadata["title"].startswith("retrieved from")


@pytest.mark.parametrize("method", ["ridge", "my_method.py"])
def test_another_method_goes_through_diffusion_and_the_report_without_vcflow(copy, method):
    shutil.rmtree(copy / "work/folds")
    settings = {"method": method, "generation": {"generator": "diffusion"}}
    plan = study.planned(copy, "results/sub1/report.html", settings=settings)
    assert {"fit_method", "generate", "score_frames", "report"} <= set(plan)
    assert not {"pretrain", "train_encoder", "train_decoder", "fit_encoding"} & set(plan)


def test_own_labels_take_the_place_of_the_models(finished, settings):
    labels = Store(next(finished.glob("work/targets/label_clips/simulated_test-*")))
    assert set(labels.attrs["captions"]) == {MARKUP}
    assert np.array(settings.targets.labels.concepts.names)[labels["concepts"][5] > 0].tolist() == [
        "cat",
        "sky",
    ]


def test_the_held_out_subject_is_no_input_of_training(copy):
    table = copy / study.DATA / "runs.tsv"
    table.write_text(table.read_text().replace("viewer2\t", "sub1\t"))
    plan = study.snakemake(copy, "results/sub1/model", options=["--dry-run", "--forceall"])
    assert "prepare/viewer1_pretrain" in plan
    assert "prepare/sub1_" not in plan
    # The test film is only cut, so that training clips that show it can be left out.
    assert set(re.findall(r"(\w+)/simulated_test-", plan)) == {"cut_clips"}


def test_a_failed_job_ends_the_output_with_its_cause(copy):
    files.cifti(copy / study.DATA / "sub1_test_1.dtseries.nii", np.ones((22, 8921), np.float32))
    output = study.snakemake(copy, METRICS, fails=True)
    assert "sub1_test_1.dtseries.nii: only 0% of visual cortex" in output[-900:]
    assert "Traceback" not in output


def test_a_missing_model_fails_by_name_before_any_training(copy):
    changed = {"seed": 1, "evaluation": {"frame_classifier": "nobody/nothing"}}
    output = study.snakemake(copy, METRICS, settings=changed, fails=True)
    assert "error: nobody/nothing: not a folder" in output[-900:]
    assert len(study.made(copy, "pretrain")) == 1


def test_a_killed_workflow_resumes_to_the_same_weights_and_scores(finished, copy):
    """SIGKILL in training, once it has a checkpoint, and then at a seeded moment in generation."""
    shutil.rmtree(copy / "results")
    for stage in ("train_decoder", "decode", "generate", "score_frames"):
        shutil.rmtree(copy / "work/folds" / stage)
    again, delays = ["--rerun-incomplete", "--nolock"], random.Random(0)
    for sign, delay in (
        ("work/folds/train_decoder/.*.resume/*/state.pt", 0),
        ("work/folds/generate/.*.resume/*/0-*.npz", delays.uniform(0, 0.02)),
    ):
        started = subprocess.Popen(
            study.command(
                copy, METRICS, options=again, settings={"hardware": {"checkpoint_minutes": 0}}
            ),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        output = sign.partition("/.")[0] + "/made/*"  # if the sign came and went unseen
        while not any(copy.glob(sign)) and not any(copy.glob(output)):
            assert started.poll() is None, f"ended before {sign} was seen"
            time.sleep(0.005)
        time.sleep(delay)
        os.killpg(started.pid, signal.SIGKILL)
        started.wait()
    study.snakemake(copy, METRICS, options=again)

    assert "resuming after epoch" in next(copy.glob("logs/train_decoder/*")).read_text()
    for name in ("model/decoder/weights.safetensors", "metrics.json"):
        assert (copy / "results/sub1" / name).read_bytes() == (
            finished / "results/sub1" / name
        ).read_bytes()
    assert not list(copy.glob("work/folds/*/.*"))


def test_two_processes_train_as_one_does(finished, copy):
    shared = {"hardware": {"processes": 2, "micro_batch": 2}}
    study.snakemake(
        copy, "results/sub1/model", settings=shared, options=["--forcerun", "train_decoder"]
    )
    alone, together = (
        json.loads((folder / "results/sub1/model/decoder/history.json").read_text())[-1]
        for folder in (finished, copy)
    )
    assert "decode" in study.planned(copy, METRICS)  # whose inputs kept their keys
    assert len(list(copy.glob("results/sub1/earlier_models/*/model.json"))) == 1
    assert together["validation"] == pytest.approx(alone["validation"], rel=0.01)
