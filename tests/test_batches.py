"""A job's batches: kept across attempts, and shared between cards."""

import json
import os
from unittest.mock import patch

import numpy as np
import pytest

from vcflow_core.stages import cache_vae, runner
from vcflow_core.support import hardware
from vcflow_core.support.digests import as_json
from vcflow_core.support.resume import kept_batches, resumable
from vcflow_core.support.store import Store, writing


def test_finished_batches_are_kept_only_for_the_same_job(tmp_path):
    computed = []

    def attempt(identity, stop_at=None):
        def compute(rows):
            if rows.start == stop_at:
                raise KeyboardInterrupt
            computed.append(rows.start)
            return {"x": np.array([rows.start])}

        with resumable(tmp_path / "out", identity) as folder:
            return [batch["x"].item() for batch in kept_batches(folder, 3, 1, "", compute)]

    for identity in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            attempt(identity, stop_at=2)
    assert attempt("new") == [0, 1, 2]
    assert computed == [0, 1, 0, 1, 2]
    assert not list(tmp_path.iterdir())


def test_the_first_process_gathers_the_others_batches(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    computed = []

    def as_rank(rank):
        def compute(rows):
            computed.append((rank, rows.start))
            return {"x": np.arange(rows.start, rows.stop)}

        monkeypatch.setenv("LOCAL_RANK", str(rank))
        return kept_batches(tmp_path, 7, 2, "", compute)

    with pytest.raises(SystemExit, match="0"):
        as_rank(1)
    assert np.concatenate([batch["x"] for batch in as_rank(0)]).tolist() == list(range(7))
    assert computed == [(1, 2), (1, 6), (0, 0), (0, 4)]


def test_a_job_on_two_cards_gives_what_it_does_on_one(tmp_path, monkeypatch, settings, capfd):
    with writing(tmp_path / "clips") as store:
        store.append(
            frames=np.random.default_rng(0).integers(256, size=(5, 4, 32, 32, 3), dtype="u1")
        )
    cache_vae.run(tmp_path / "clips", tmp_path / "alone", None, settings.targets.vae)
    job = {
        "rule": "cache_vae",
        "module": "cache_vae",
        "arguments": {"clips": tmp_path / "clips", "vae": settings.targets.vae},
        "outputs": {"out": tmp_path / "shared"},
        "reads": [],
        "own_digest": "",
        "processes": 1,
        "divisible": True,
        "stamp": None,
        "needs_gpu": False,
    }
    monkeypatch.setattr(hardware, "cards", lambda: 2)
    with patch.dict(os.environ):  # which a job sets its threads in
        runner.run_job(json.loads(as_json(job)))
    assert capfd.readouterr().err.count("running on the CPU") == 2
    alone, shared = (Store(tmp_path / name)["latents"][:] for name in ("alone", "shared"))
    np.testing.assert_allclose(shared, alone, atol=1e-3)
