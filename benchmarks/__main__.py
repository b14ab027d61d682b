"""Times each stage beside its peer, checks that they agree, and prints the ratios."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import yaml

from benchmarks.measure import Bench
from vcflow_core.config import load_settings
from vcflow_core.wiring.environment import reuse_memory

BENCHMARKS = {
    "cifti": "cifti.run",
    "volume": "volume.run",
    "fsaverage": "spaces.fsaverage",
    "warped": "spaces.warped",
    "overlap": "overlap.run",
    "targets": "targets.run",
    "training": "training.run",
    "scoring": "scoring.run",
    "stores": "tuning.stores",
    "winograd": "tuning.winograd",
    "malloc": "tuning.malloc",
    "busy": "tuning.busy",
    "library": "decoding.library",
    "ridge": "ridge.run",
    "planning": "people.planning",
    "quality": "people.quality",
    "idle": "commands.idle",
    "demo": "studies.demo",
    "fold": "studies.fold",
    "gpu-generation": "gpu.generation",
    "gpu-training": "gpu.training",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    add("--scale", type=float, default=1, help="of the number of runs, volumes, clips or steps")
    add(
        "--config",
        type=yaml.safe_load,
        default={},
        metavar="YAML",
        help="such as 'hardware: {compile: true}'",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {unknown.pop()!r}")
    settings = load_settings(options.config)
    print("| work | ours, s | peer | theirs, s | theirs / ours |\n|---|---|---|---|---|")
    for name in options.names or BENCHMARKS:
        module, function = BENCHMARKS[name].split(".")
        run = getattr(import_module(f"benchmarks.{module}"), function)
        with tempfile.TemporaryDirectory() as folder:
            for row in run(Bench(Path(folder), options.scale, settings)):
                print(row, flush=True)


if __name__ == "__main__":
    if "GLIBC_TUNABLES" not in os.environ:  # ours and the peers alike, as in the workflow's jobs
        reuse_memory()
        os.execv(sys.executable, sys.orig_argv)
    main()
