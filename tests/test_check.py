"""`vcflow check`, and the estimates that it shares with the progress bar."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from vcflow_core.cli import main
from vcflow_core.errors import UserError
from vcflow_core.stages import trial
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Store
from vcflow_core.wiring import downloads, sizes
from vcflow_core.wiring.check import to_do
from vcflow_core.wiring.estimates import ITEMS, MODELS, Estimates
from vcflow_core.wiring.job import STAGES, Job, Stage, Task
from vcflow_core.wiring.pipeline import Pipeline
from vcflow_core.wiring.resources import MODEL
from vcflow_core.wiring.trials import Trials


@pytest.fixture
def pipeline(copy, monkeypatch):
    monkeypatch.chdir(copy)
    return Pipeline(yaml.safe_load((copy / "study.yaml").read_text()))


def jobs_of(pipeline, stage):
    jobs = pipeline.asked_for("results/sub1/report.html")[0].ancestry(set())
    return sorted((job for job in jobs if job.stage.name == stage), key=lambda job: job.path)


def test_check_counts_the_study_and_only_what_is_left(pipeline, capsys, monkeypatch):
    monkeypatch.setattr(Trials, "device", lambda _: "CPU")
    assert main(["check", "results/sub2/model", "--configfile", "study.yaml"]) == 0
    output = capsys.readouterr().out
    assert re.search(r"^train +3 +6 +42 +252$", output, re.MULTILINE)
    assert re.search(r"^train_decoder +1 ", output, re.MULTILINE)
    assert "cache_clip" not in output
    assert not to_do(pipeline.asked_for("./results/sub1/videos/"))
    with pytest.raises(UserError, match="no stage makes results/sub1/video"):
        pipeline.asked_for("results/sub1/video")


def test_a_trial_gives_later_estimates_the_disk_of_the_real_job(pipeline):
    (job,) = [job for job in jobs_of(pipeline, "cache_clip") if "train" in job.path]
    store = Store(Path(job.path))
    real = sum(store[name][:].nbytes for name in ("early", "last", "features", "frames")) / 1e6
    assert Estimates(pipeline).cost(job).disk > 3 * real
    assert list(dict(Trials(pipeline, 1).measure(["clip"]))) == ["clip"]
    assert Estimates(pipeline).cost(job).disk == pytest.approx(real, rel=0.1)


@pytest.mark.parametrize("model", ITEMS)
def test_every_model_can_be_tried(model, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "MOST_STEPS", 1)
    trial.run(model, tmp_path / "out.json", trial.Setup(settings, [], 2, (32, 24)))
    found = read_json(tmp_path / "out.json")
    assert found["seconds"] > 0
    assert found["disk"] > 0


def test_sizes_are_known_beforehand_and_any_stage_has_a_cost(pipeline):
    assert set(MODELS) <= set(STAGES)
    (training,), (scoring,) = (jobs_of(pipeline, s) for s in ("train_decoder", "score_frames"))
    assert (sizes.epoch(training), sizes.tested(scoring)) == (2 * 2 * 42, 12)
    unknown = Stage("new", "prepare", {"out": "work/new/"}, False, MODEL, Task)
    idle, busy = (Job(unknown, Task({}, inputs=each)) for each in ({}, training.task.inputs))
    estimates = Estimates(pipeline)
    assert 0 < estimates.cost(idle).seconds < estimates.cost(busy).seconds


def test_downloads_count_what_is_not_here(tmp_path, monkeypatch):
    def hub(model, allow_patterns, local_files_only=False, dry_run=False):
        if local_files_only or model == "no/such":
            raise FileNotFoundError
        assert dry_run
        return [SimpleNamespace(file_size=3e6, will_download=new) for new in (True, True, False)]

    monkeypatch.setattr(downloads, "snapshot_download", hub)
    found = [downloads.download_megabytes(m, ("*",)) for m in (str(tmp_path), "a/b", "no/such")]
    assert found == [0, 6, None]
