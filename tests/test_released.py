"""A model folder of each released format still opens, and predicts what it did then."""

import shutil
from pathlib import Path

import files
import numpy as np
import pytest

from vcflow_core.methods.manifest import FORMAT, check_files, read_manifest
from vcflow_core.methods.vcflow import Predictor


@pytest.mark.parametrize("released", range(1, FORMAT + 1))
def test_a_released_model_predicts_the_same(tmp_path, released):
    archive = Path(__file__).parent / "released" / f"format{released}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    check_files(tmp_path, read_manifest(tmp_path))
    predictor = Predictor(tmp_path / "encoder", tmp_path / "decoder")
    found = predictor(predictor.average(files.noise(20).reshape(2, 2, 5, -1)))
    assert [codes.shape for codes in predictor.template.values()] == [(42, 8)]
    then = np.load(tmp_path / "predicted.npz")
    assert found.captions == then["captions"].tolist()
    for name in ("latents", "image", "mask", "embedding"):
        np.testing.assert_allclose(found.arrays[name], then[name], atol=0.05)
