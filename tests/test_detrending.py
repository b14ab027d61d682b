"""The order of detrending that a fold chooses."""

import numpy as np
import pytest

from benchmarks.inputs import training_set
from vcflow_core.datasets.samples import chosen_order
from vcflow_core.settings import Validation
from vcflow_core.stages import choose_detrending
from vcflow_core.support.store import writing

CLIPS, VERTICES, ORDER = 200, 2000, 2


@pytest.mark.parametrize(("is_shared", "expected"), [(True, 0), (False, None)])
def test_a_trend_is_kept_if_it_is_the_films_and_not_if_it_is_each_runs(
    tmp_path, is_shared, expected
):
    """The film changes slowly too, so any run's drift predicts it within that run."""
    random = np.random.default_rng(0)
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, CLIPS), ORDER)[:, 1:]
    terms /= terms.std(axis=0)
    fast, tuning = random.standard_normal((CLIPS, 3)), random.standard_normal((3, VERTICES))
    with writing(tmp_path / "clip", {"files": [("film", CLIPS)]}) as store:
        store.append(last=np.float32(np.c_[fast, terms])[:, None])

    trends = 2 * random.standard_normal((2, 1, ORDER, VERTICES))
    attrs = {
        "runs": [{"clips": [("film", n) for n in range(CLIPS)], "responses": CLIPS}],
        "files": [{"name": "film", "id": "film", "size": 1, "clips": CLIPS}],
    }
    people = [tmp_path / "ann", tmp_path / "bo"]
    for number, path in enumerate(people):
        with writing(path, attrs | {"subject": path.name}) as store:
            store.append(
                bold=np.float32(fast @ tuning / 10 + random.standard_normal((CLIPS, VERTICES))),
                window=np.arange(CLIPS)[:, None],
                drift=np.float32(terms),
                trend=np.float32(trends[0 if is_shared else number]),
            )
    training_set(people, Validation(share=0.1, gap_seconds=20))
    choose_detrending.run(people, tmp_path, [tmp_path / "clip"], tmp_path / "chosen", ORDER)
    assert chosen_order(tmp_path / "chosen") == expected
