"""The workflow, through the real `snakemake` command."""

import csv
import json
import os
import random
import shutil
import signal
import subprocess
import time

import files
import nibabel
import numpy as np
import pytest
import study
from conftest import MARKUP
from playwright.sync_api import sync_playwright

from vcflow_core.support.store import Store

METRICS = "results/sub1/metrics.json"
OF_VIDEO = {"frame_50way", "frame_2way", "ssim", "psnr", "video_50way", "video_2way", "clip_pcc"}
OF_RETRIEVAL = {"retrieval_top1", "retrieval_2way", "retrieval_top1_single"}
OF_TASKS = {"caption_similarity", "concept_iou", "mask_iou", "motion"}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_a_fold_leaves_exactly_these_results(finished):
    clips = [f"simulated_test/{n:04d}" for n in range(12)]
    weights = [
        f"{half}/{name}"
        for half in ("encoder", "decoder")
        for name in ("config.json", "weights.safetensors", "history.json")
    ]
    assert {
        str(path.relative_to(finished / "results/sub1"))
        for path in finished.glob("results/sub1/**/[!.]*.*")
    } == {
        *(
            "metrics.json",
            "retrieval.json",
            "baselines.json",
            "report.html",
            "clips.tsv",
            "quality.json",
            "quality.png",
        ),
        *(
            f"model/{name}"
            for name in [
                "model.json",
                "decoder/tokenizer.json",
                "encoder/template.safetensors",
                *weights,
            ]
        ),
        *(
            f"figures/{name}"
            for name in ["cortex.png", "subjects.png", "streams.dscalar.nii", "figures.json"]
        ),
        *(f"videos/{clip}.mp4" for clip in clips),
        *(f"masks/{clip}.png" for clip in clips),
    }
    assert nibabel.load(finished / "results/sub1/figures/streams.dscalar.nii").shape == (3, 8921)
    assert [row["start"] for row in rows_of(finished / "results/sub1/clips.tsv")] == [
        str(2 * n) for n in range(12)
    ]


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
    assert len(list(finished.glob("work/folds/sub1/decoder-*"))) == 1
    rows = [
        row for row in rows_of(finished / "results/generators.tsv") if row["protocol"] == "metrics"
    ]
    assert [row["method"] for row in rows] == ["diffusion", "VCFlow", "shuffled"]
    assert rows[0]["retrieval_2way"] == rows[1]["retrieval_2way"]
    assert rows[0]["psnr"] != rows[1]["psnr"]


def test_own_labels_take_the_place_of_the_models(finished, settings):
    labels = Store(next(finished.glob("work/targets/simulated_test*/labels-*")))
    assert set(labels.attrs["captions"]) == {MARKUP}
    assert np.array(settings.targets.labels.concepts.names)[labels["concepts"][5] > 0].tolist() == [
        "cat",
        "sky",
    ]


def test_the_held_out_subject_is_no_input_of_training(copy):
    table = copy / study.DATA / "runs.tsv"
    table.write_text(table.read_text().replace("viewer2\t", "sub1\t"))
    plan = study.snakemake(copy, "results/sub1/model", options=["--dry-run", "--forceall"])
    assert "work/fmri/viewer1/pretrain" in plan
    assert "work/fmri/sub1" not in plan
    assert "simulated_test" not in "".join(line for line in plan.splitlines() if "put:" in line)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_plays_its_videos_offline_and_shows_markup_as_text(finished):
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            offline=True
        )
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address := (finished / "results/sub1/report.html").as_uri())
        assert page.locator("video").count() == 9
        for video in page.locator("video").all():
            video.scroll_into_view_if_needed()
            page.wait_for_function(
                "v => v.currentTime > 0 && v.videoWidth > 0", arg=video.element_handle()
            )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("figcaption span").first.inner_text() == MARKUP
        assert page.title() == "VCFlow: sub1 (simulated)"
        assert page.locator("h3").all_inner_texts()[:3] == ["Best", "Typical", "Worst"]
        assert [url for url in requested if not url.startswith("data:")] == [address]


def test_a_failed_job_ends_the_output_with_its_cause(copy):
    files.cifti(copy / study.DATA / "sub1_test_1.dtseries.nii", np.ones((22, 8921), np.float32))
    output = study.snakemake(copy, METRICS, fails=True)
    assert "sub1_test_1.dtseries.nii: only 0% of visual cortex" in output[-900:]
    assert "Traceback" not in output


def test_a_missing_model_fails_by_name_before_any_training(copy):
    changed = {"seed": 1, "evaluation": {"frame_classifier": "nobody/nothing"}}
    output = study.snakemake(copy, METRICS, settings=changed, fails=True)
    assert "error: nobody/nothing: not a folder" in output[-900:]
    assert "rule pretrain" not in output


def test_a_run_out_of_sync_is_reported_on_the_terminal(copy):
    table = copy / study.DATA / "runs.tsv"
    table.write_text(
        table.read_text().replace(
            "sub1_train_2.dtseries.nii\t4.0", "sub1_train_2.dtseries.nii\t-6.0"
        )
    )
    output = study.snakemake(copy, "results/sub1/quality.json")
    assert output.count("is out of sync") == 1
    assert "sub1_train_2.dtseries.nii is out of sync" in output


def test_a_killed_workflow_resumes_to_the_same_weights_and_scores(finished, copy):
    """SIGKILL in training, once it has a checkpoint, and then at seeded moments in later jobs."""
    shutil.rmtree(copy / "results")
    for path in copy.glob("work/folds/sub1/[dg]e*"):
        shutil.rmtree(path)
    again, delays = ["--rerun-incomplete", "--nolock"], random.Random(0)
    for sign, delay in (
        ("work/folds/sub1/.decoder-*.resume/*/state.pt", 0),
        ("work/folds/sub1/.decoded-*.partial", delays.uniform(0, 0.05)),
        ("work/folds/sub1/.generated-*.resume/*/0-*.npz", delays.uniform(0, 0.02)),
    ):
        started = subprocess.Popen(
            study.command(copy, METRICS, options=again),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        output = sign.replace("/.", "/").partition(".")[0]  # if the sign came and went unseen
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
    assert not list(copy.glob("work/folds/sub1/.*"))


def test_two_processes_train_as_one_does(finished, copy):
    shared = {"hardware": {"processes": 2, "micro_batch": 2}}
    study.snakemake(
        copy, "results/sub1/model", settings=shared, options=["--forcerun", "train_decoder"]
    )
    alone, together = (
        json.loads((folder / "results/sub1/model/decoder/history.json").read_text())[-1]
        for folder in (finished, copy)
    )
    assert together["validation"] == pytest.approx(alone["validation"], rel=0.01)
