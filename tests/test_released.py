"""A model folder of each released format still opens, and predicts what it did then."""

import shutil
from pathlib import Path

import files
import numpy as np
import pytest

from vcflow_core.api import Decoder
from vcflow_core.methods.manifest import FORMAT
from vcflow_core.methods.predictions import Responses


@pytest.mark.parametrize("released", range(1, FORMAT + 1))
def test_a_released_model_predicts_the_same(tmp_path, released):
    archive = Path(__file__).parent / "released" / f"format{released}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    model = Decoder.load(tmp_path)._model
    then = dict(np.load(tmp_path / "predicted.npz"))
    windows = then.pop("windows") if released > 1 else files.noise(20).reshape(2, 2, 5, -1)
    found = model.predict(Responses.of(windows.swapaxes(0, 1).astype(np.float32)))
    assert [codes.shape for codes in model.template.values()] == [(42, 8)]
    assert list(found["caption"]) == then.pop("captions").tolist()
    assert {"latents", "image", "mask", "embedding"} <= set(then)
    for name, values in then.items():
        np.testing.assert_allclose(found[name], values, atol=0.05)
