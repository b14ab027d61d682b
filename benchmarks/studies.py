"""Whole studies, against release 0.1.0: the demo, and a fold of the run table in `--config`."""

import re
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.measure import Bench, Row, first_release, timed, workflow
from vcflow_core.support.files import read_json
from vcflow_core.wiring.pipeline import Pipeline

TARGETS = ("cache_clip", "cache_vae", "label_clips")
TRAINING = ("train_encoder", "sample_prior", "train_decoder")
DONE = re.compile(r"done in (\S+) s")


def _both(bench: Bench, target: str, *options: str) -> list[float]:
    """The seconds that this release takes in `ours`, and 0.1.0 in `theirs`, after downloads."""

    def seconds(name: str, snakefile: Path | None) -> float:
        (folder := bench.folder / name).mkdir(exist_ok=True)
        workflow(folder, target, "--until", "fetch_weights", *options, snakefile=snakefile)
        return timed(lambda: workflow(folder, target, *options, snakefile=snakefile))[0]

    return [seconds("ours", None), seconds("theirs", first_release(bench.folder))]


def _jobs(bench: Bench, work: str, rules: tuple[str, ...], logs: str = "*") -> Row:
    """The time that these rules' jobs logged."""
    ours, theirs = (
        sum(
            float(DONE.findall(log.read_text())[-1])
            for rule in rules
            for log in (bench.folder / name).glob(f"logs/{rule}/{logs}.log")
        )
        for name in ("ours", "theirs")
    )
    return Row(work, ours, "0.1.0", theirs)


def demo(bench: Bench) -> Iterator[Row]:
    target = "results/sub1/metrics.json"
    ours, theirs = _both(bench, target)
    our_score, their_score = (
        read_json(bench.folder / name / target)["metrics"]["retrieval_top1"]["value"]
        for name in ("ours", "theirs")
    )
    work = f"the demo, to a retrieval_top1 of {our_score:.3f}"
    yield Row(work, ours, f"0.1.0, to {their_score:.3f}", theirs)
    yield _jobs(bench, "targets and labels of its test film", TARGETS, "simulated_test-*")


def fold(bench: Bench) -> Iterator[Row]:
    """Without `runs`, it is the demo's."""
    tables = [str(Path(table).absolute()) for table in bench.settings.runs]
    with chdir(bench.folder):
        subject = Pipeline({"runs": tables}).plans[""].tested[0]
    _both(bench, f"results/{subject}/model", "--config", f"runs={tables}")
    yield _jobs(bench, "targets and labels of a fold's training stimuli", TARGETS)
    yield _jobs(bench, "training that fold's networks", TRAINING)
