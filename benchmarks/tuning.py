"""What each low-level choice gains: TensorStore, Winograd's convolutions, and malloc's tunables."""

import os
import subprocess
import sys
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import torch
import zarr

from benchmarks.measure import Bench, Row, check_alike, in_turns
from vcflow_core.stimuli import vae
from vcflow_core.support.store import Store, writing
from vcflow_core.wiring.environment import MALLOC

# Prints the seconds that CLIP and the VAE take on batches such as their jobs have.
MODELS = """
import sys, time, torch
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.vae import Vae
clip, vae = Clip(sys.argv[1]), Vae(sys.argv[2])
def work():
    clip.embed_pixels(torch.rand(12, 3, 224, 224)), vae.encode(torch.rand(6, 3, 64, 64))
work()
start = time.perf_counter()
for _ in range(5):
    work()
print(time.perf_counter() - start)
"""


def stores(bench: Bench) -> Iterator[Row]:
    random, path = np.random.default_rng(0), bench.folder / "store"
    with writing(path) as store:
        store.append(bold=random.standard_normal((bench.count(4000), 8921), np.float32))
    ours, theirs = Store(path)["bold"], zarr.open_array(path / "bold")
    batches = random.integers(len(ours), size=(30, 64))
    seconds, values = in_turns(
        3, lambda: [ours[rows] for rows in batches], lambda: [theirs[rows] for rows in batches]
    )
    check_alike(values[0], values[1], 0.9999)
    yield Row("30 shuffled batches of 64 responses", seconds[0], "zarr-python", seconds[1])


def winograd(bench: Bench) -> Iterator[Row]:
    ours = vae.Vae(bench.settings.targets.vae.model)
    with patch.object(vae, "use_winograd"):
        direct = vae.Vae(bench.settings.targets.vae.model)
    pixels = torch.rand(3, 3, 64, 64)
    seconds, values = in_turns(
        3, lambda: ours.decode(ours.encode(pixels)), lambda: direct.decode(direct.encode(pixels))
    )
    check_alike(values[0].cpu(), values[1].cpu(), 0.9999)
    yield Row("a clip through the VAE and back", seconds[0], "direct convolutions", seconds[1])


def malloc(bench: Bench) -> Iterator[Row]:
    targets = bench.settings.targets
    command = [sys.executable, "-c", MODELS, targets.clip.model, targets.vae.model]
    tuned, plain = (
        float(subprocess.check_output(command, env=os.environ | {"GLIBC_TUNABLES": tunables}))
        for tunables in (MALLOC, "")
    )
    yield Row("CLIP and the VAE, as in their jobs", tuned, "glibc's default malloc", plain)


def busy(bench: Bench) -> Iterator[Row]:
    targets = bench.settings.targets
    command = [sys.executable, "-c", MODELS, targets.clip.model, targets.vae.model]

    def seconds(policy: str) -> float:
        environment = os.environ | {"OMP_WAIT_POLICY": policy}
        return float(subprocess.check_output(command, env=environment))

    quiet = seconds("PASSIVE")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            passive, spinning = seconds("PASSIVE"), seconds("ACTIVE")
        finally:
            other.kill()
    yield Row("CLIP and the VAE, alone", quiet, "beside a busy process", passive)
    yield Row("the same", quiet, "there, with threads that spin while they wait", spinning)
