"""A model folder of each released format still opens, and predicts what it did then."""

import shutil
from pathlib import Path

import files
import numpy as np
import pytest

from vcflow_core.api import Decoder
from vcflow_core.methods.manifest import FORMAT
from vcflow_core.methods.predictions import Responses


def responses(model):
    """To two clips. An encoding model gets some of its own patterns, since it ignores noise."""
    bold = files.noise(20)
    if model.posterior:
        bold += 100 * model.posterior.model.patterns.numpy().T[:20]
    return Responses.of(bold.reshape(2, 2, 5, -1).swapaxes(0, 1))


@pytest.mark.parametrize("released", range(1, FORMAT + 1))
def test_a_released_model_predicts_the_same(tmp_path, released):
    archive = Path(__file__).parent / "released" / f"format{released}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    model = Decoder.load(tmp_path)._model
    then = dict(np.load(tmp_path / "predicted.npz"))
    found = model.predict(responses(model))
    assert [codes.shape for codes in model.template.values()] == [(42, 8)]
    assert list(found["caption"]) == then.pop("captions").tolist()
    assert {"latents", "image", "mask", "embedding"} <= set(then)
    for name, values in then.items():
        np.testing.assert_allclose(found[name], values, atol=0.05)
