"""Starting `stages/trial.py` as a job is started, and turning what it measures into rates."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.digests import as_json
from vcflow_core.support.files import read_json, write_json
from vcflow_core.wiring.environment import PACKAGE
from vcflow_core.wiring.estimates import ITEMS, Rate, tried_file
from vcflow_core.wiring.pipeline import Pipeline

STIMULI = 100  # files at most, which fill any batch
DONE = re.compile(r"done in (\S+) s and (\S+) MB")


class Trials:
    def __init__(self, pipeline: Pipeline, cores: int) -> None:
        study, self.settings, self.cores = pipeline.study, pipeline.settings, cores
        trainers = study.subjects("train")
        files = [path for each in study.stimuli_of(trainers, "train") for path in each.paths]
        self.setup = {
            "settings": self.settings,
            "stimuli": [] if study.sources else files[:STIMULI],
            "subjects": max(1, len(trainers) - 1),
            "widths": (0, 0),  # which the trial of CLIP finds
        }

    def device(self) -> str:
        return str(self._run("device")["name"])

    def measure(self, models: Iterable[str]) -> Iterator[tuple[str, Rate]]:
        """Also keeps the rates, for later checks and for the progress bar."""
        path, wanted = tried_file(self.settings), set(models)
        kept = read_json(path) if path.exists() else {}
        for model in (name for name in ITEMS if name in wanted or (wanted and name == "clip")):
            found = self._run(model)
            self.setup |= found.pop("found")
            rate = Rate(start=max(0, found.pop("total") - found.pop("stepping")), **found)
            kept[model] = asdict(rate)
            write_json(path, kept)
            yield model, rate

    def _run(self, model: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "trial.json")
            job = {
                "rule": "trial",
                "module": "trial",
                "arguments": {"model": model, "setup": self.setup},
                "outputs": {"out": out},
                "stamp": Path(folder, "stamp"),
                "key": "",
                "sources": [],
                "processes": 1,
                "forkable": False,
                "needs_gpu": False,
            }
            done = subprocess.run(
                [sys.executable, "-P", "-m", "vcflow_core.stages"],
                input=as_json(job),
                capture_output=True,
                text=True,
                env=os.environ | {"OMP_NUM_THREADS": str(self.cores), "PYTHONPATH": _path()},
            )
            if done.returncode:
                cause = done.stderr.partition(FAILURE_MARK)[2].strip()
                raise UserError(f"trying {model}: {cause or 'it was killed. Is memory short?'}")
            total, memory = map(float, DONE.findall(done.stderr)[-1])
            return {**read_json(out), "total": total, "memory": memory}


def _path() -> str:
    return os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
