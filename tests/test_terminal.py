"""What a run prints, and work that goes on across a cluster's jobs."""

import io
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import study
import torch
from rich.console import Console
from test_training import SETTINGS, SHAPES, cohort_of

from vcflow_core.config import load_settings
from vcflow_core.settings import Execution
from vcflow_core.training import loop
from vcflow_core.training.random_networks import build
from vcflow_core.wiring.bar import Bar, Step
from vcflow_core.wiring.ending import ending
from vcflow_core.wiring.resources import TRAINING, request

# The terminal and the continuation around one job. With `slurm`, every failure is a timeout.
WORKFLOW = """
from types import SimpleNamespace as Some
from collections import Counter
from vcflow_core.wiring.continuation import Continuation
from vcflow_core.wiring.terminal import Terminal

class Ours:
    stage, path = Some(name="train"), "out"

TERMINAL, PIPELINE = Terminal(workflow), Some(timeouts=Counter())

rule train:
    output: "out"
    log: "train.log"
    resources: tried=lambda wildcards, attempt: f"{attempt}+{PIPELINE.timeouts.total()}"
    shell: "echo {resources.tried} >> attempts; bash job.sh > {log} 2>&1"

onstart:
    jobs = {job: Ours() for job in workflow.dag.needrun_jobs()}
    for job in jobs if config.get("slurm") else ():
        def log_error(msg, job=job, log_error=type(job).log_error):
            log_error(job, "SLURM-job '1' failed, SLURM status is: 'TIMEOUT'. ")
        type(job).log_error = lambda self, msg=None, **_: log_error(msg)
    logger.addFilter(Continuation(PIPELINE, jobs))
    TERMINAL.start(jobs, Some(cost=lambda job: Some(seconds=1)))

onsuccess:
    TERMINAL.succeed(workflow.dag)

onerror:
    TERMINAL.fail()
"""


def run_script(folder, script, *options):
    """The output of a workflow of one job, which runs this script."""
    (folder / "Snakefile").write_text(WORKFLOW)
    (folder / "job.sh").write_text(textwrap.dedent(script))
    return subprocess.run(
        [sys.executable, "-m", "snakemake", "--cores", "1", *options],
        cwd=folder,
        env=study.with_root(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def test_warnings_and_the_cause_are_shown_once_and_chatter_never(tmp_path):
    script = """
        echo "train: chatter"
        echo "train: warning: a run is out of sync"
        printf 'error: scan.nii: too short.\\n  Mend it.\\n'
        exit 1
    """
    output = run_script(tmp_path, script, "--retries", "1")
    assert output.count("warning: a run is out of sync") == output.count("too short") == 1
    assert output.endswith("error: scan.nii: too short.\n  Mend it.\n  (from train.log)\n")
    assert not any(noise in output for noise in ("chatter", "jobid", "Exception", "Job stats"))


def test_timeouts_use_no_retry_while_work_is_saved(tmp_path):
    script = """
        mkdir -p .out.resume/a
        count=$(wc -l < attempts)
        [ $count -le 3 ] && touch -t 20200101000$count .out.resume/a/state.pt
        exit 1
    """
    output = run_script(tmp_path, script, "--retries", "1", "--config", "slurm=1")
    assert (tmp_path / "attempts").read_text().split() == ["1+0", "1+1", "1+2", "1+3", "2+3"]
    assert "error: train stopped without giving a cause. SLURM-job '1' failed" in output


def test_requests_are_capped_and_a_timeout_adds_no_memory():
    hardware = load_settings({"preset": "paper", "hardware": {"max_hours": 4}}).hardware
    assert request(TRAINING, hardware, 44, 50, 1)["runtime"] == 240
    first, later = (request(TRAINING, hardware, 1, 1, 1, timeouts) for timeouts in (0, 1))
    assert later == first | {"runtime": 2 * first["runtime"]}


def test_checkpoints_come_by_time_and_resume_exactly(tmp_path, monkeypatch):
    cohort, keep, saved = cohort_of(tmp_path, ["a"]), loop._keep, []
    cohort.per_clip["last"] = np.random.default_rng(0).random((40, *SHAPES["last"]), np.float32)
    schedule = SETTINGS.training.encoder.model_copy(update={"epochs": 3})

    def keep_early_ones(path, **state):
        saved.append(len(state["history"]))
        if saved[-1] < 3:
            keep(path, **state)

    def train(minutes):
        encoder, _ = build(SETTINGS, SHAPES)
        loop.fit(encoder, cohort, schedule, 0, tmp_path, Execution(checkpoint_minutes=minutes))
        return encoder.state_dict()

    monkeypatch.setattr(loop, "_keep", keep_early_ones)
    whole, _, resumed = train(10), train(0), train(0)
    assert saved == [3, *(1, 2, 3), 3]
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_the_workflow_is_calm_unless_asked_otherwise(copy):
    target, forced = "results/sub1/retrieval.json", ["--forcerun", "export_retrieval"]
    calm = study.snakemake(copy, target, options=forced)
    assert calm.endswith(f"Open {target}\n")
    assert "retrieval_2way" in calm
    assert "done in" not in calm
    assert "done in" in (copy / "logs/export_retrieval/sub1.log").read_text()
    verbose = study.snakemake(copy, target, options=["--verbose", *forced])
    assert "export_retrieval: done in" in verbose
    assert "1 of 1 steps" in verbose


def test_progress_is_weighed_by_time_and_follows_the_pace(tmp_path):
    quick = [Step("quick", 1, tmp_path / "none", finished=True) for _ in range(9)]
    slow = Step("slow", 991, tmp_path / "slow.log")
    bar = Bar([*quick, slow], Console(file=io.StringIO()))
    bar.begin(slow)
    assert bar.console.file.getvalue() == "  1%, about 15 min left: slow\n"

    slow.log.write_text("slow: epoch 5/10: validation 1.0\nslow: epoch 6 20%, about 9 s left\n")
    left = bar.advance(bar.started + 5000)
    assert bar.done == 9 + 991 / 2
    assert 4000 < left < 5000


def write_fold(folder, value, **keys):
    def scores(value):
        return {"retrieval_2way": {"value": value, "chance": 0.5, "shuffled": 0.49}}

    baselines = {"mean": scores(0.5), "ridge": scores(0.7)}
    Path(folder).mkdir(parents=True)
    made = [Path(folder, name) for name in ("metrics.json", "excluded.tsv", "report.html")]
    made[0].write_text(json.dumps({"metrics": scores(value), "baselines": baselines, **keys}))
    made[1].write_text("bold\tkind\twhich\na.nii\trun\t\nb.nii\tvolumes\t0-2\n")
    made[2].touch()
    return made


@pytest.mark.parametrize(
    ("people", "title", "score"),
    [(1, "results/a (simulated data)", "0.600"), (2, "mean of 2 (simulated data; video", "0.700")],
)
def test_a_run_ends_with_the_scores_that_were_asked_for(
    tmp_path, monkeypatch, people, title, score
):
    monkeypatch.chdir(tmp_path)
    folds = [
        write_fold("results/a", 0.6, simulated=True),
        write_fold("results/b", 0.8, simulated=False, retrieved=True),
    ]
    made = [path for fold in folds[:people] for path in fold]
    lines = "\n".join(ending(made, made[:1])).strip().splitlines()
    assert title in lines[0]
    assert lines[2].split() == ["retrieval_2way", score, "0.500", "0.490", "0.700", "ridge"]
    assert "(runs: 1, spans of volumes: 1)" in lines[3]
    assert lines[4] == "Open results/a/report.html"
