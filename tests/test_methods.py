"""The seam: what a method is given, and what it may return."""

import json

import numpy as np
import pytest
import study

from vcflow_core.api import UserError, load_fold
from vcflow_core.methods import baselines
from vcflow_core.methods.fitting import fit_method
from vcflow_core.methods.predictions import Responses

METHOD = """import numpy as np
def fit(fold):
    def predict(responses):
        found = {{name: rows[:12] for name, rows in fold.training.targets.items()}}
        {}
        return found
    return predict
"""


@pytest.fixture(scope="module")
def fold(finished):
    return load_fold(finished, "sub1")


def test_a_fold_keeps_its_people_and_its_clips_apart(fold):
    assert set(fold.training.subject) == set(fold.validation.subject) == {"sub2", "sub3"}
    assert not set(fold.training.clip) & set(fold.validation.clip)
    assert (set(fold.test.subject), fold.test.windows.shape) == ({"sub1"}, (12, 5, 8921))
    np.testing.assert_array_equal(fold.training.windows[:3][:, 2], fold.training.bold[:3])
    tokens = np.asarray(fold.training.targets["embedding"])
    assert tokens.shape == (len(fold.training.bold), 5, 32)
    assert (abs(tokens.mean(axis=0)).max(), tokens.std()) == pytest.approx((0, 1), abs=0.05)
    assert fold.test.targets["embedding"].shape == (12, 5, 32)


def test_a_fold_that_is_not_there_names_its_target(finished):
    with pytest.raises(UserError, match=r"Ask the workflow for results/sub2/fold\.json"):
        load_fold(finished, "sub2")


def test_the_nearest_clip_to_a_clips_own_mean_response_is_itself(fold):
    clips = fold.samples.training[[2, 11, 20]]
    responses = Responses.of(fold.training.windows[fold.training.clip == clip] for clip in clips)
    found = baselines.nearest(fold)(responses)["latents"]
    np.testing.assert_array_equal(found, fold.per_clip["latents"][clips])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "found['latents'] = found['latents'][:, 0]",
            r"`latents` has shape \(12, 4, 4, 4\). Return",
        ),
        ("found['embedding'][3, 0, 0] = np.nan", "`embedding` holds NaN"),
        ("del found['latents']", "Return a dict with embedding and latents"),
        ("found['latent'] = 0", r"predicted \[.*'latent'\]"),
        ("found = found['latents']", "predicted ndarray"),
        ("1 / 0", "line 5: ZeroDivisionError"),
        ("found found", "line 5: SyntaxError"),
    ],
)
def test_a_faulty_method_gets_a_clear_error(fold, tmp_path, line, message):
    (path := tmp_path / "mine.py").write_text(METHOD.format(line))
    with pytest.raises(UserError, match=rf"mine\.py.*{message}"):
        fit_method(str(path), fold, [], 8, 0).predict(Responses(fold.test.windows, np.ones(12)))


def test_the_score_is_tabulated_against_the_number_of_training_people(copy):
    study.snakemake(copy, "results/people.tsv", settings={"method": "nearest"})
    table = study.table(copy / "results/people.tsv").set_index(["people", "method"])
    baselines = json.loads((copy / "results/sub1/metrics.json").read_text())["baselines"]
    assert table.index.tolist() == [(1, "nearest"), (1, "ridge"), (2, "nearest"), (2, "ridge")]
    expected = baselines["ridge"]["retrieval_2way"]["value"]
    assert table.retrieval_2way[2, "ridge"] == pytest.approx(expected, abs=1e-4)
    assert len(study.made(copy, "fit_method")) == 3  # with the docs' method
