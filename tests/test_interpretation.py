import numpy as np
import pytest

from vcflow_core.evaluation.interpretation import draw_cortex, unique_variance
from vcflow_core.fmri.atlas import columns_of


def planted(clips):
    """Two embeddings with a common part. Vertices 0-99 follow that, 100-199 what only `a` has,
    200-299 what only `b` has, 300-398 nothing, and the last has no signal."""
    random = np.random.default_rng(0)
    sources = common, only_a, only_b = random.standard_normal((3, clips, 2))
    bold = random.standard_normal((clips, 400))
    for n, source in enumerate(sources):
        angle = random.uniform(0, 2 * np.pi, 100)
        bold[:, 100 * n : 100 * (n + 1)] += source @ [np.cos(angle), np.sin(angle)]
    bold[:, -1] = 0
    return {"a": np.hstack([common, only_a]), "b": 1000 * np.hstack([common, only_b])}, bold


def test_each_map_holds_the_variance_that_only_its_embedding_explains():
    maps = unique_variance(*planted(400))
    by_part = {name: values.reshape(4, 100).mean(axis=1) for name, values in maps.items()}
    np.testing.assert_allclose(by_part["a"], [0, 0.5, 0, 0], atol=0.05)
    np.testing.assert_allclose(by_part["b"], [0, 0, 0.5, 0], atol=0.05)
    assert maps["a"][-1] == maps["b"][-1] == 0


def test_embeddings_of_other_clips_explain_nothing():
    embeddings, bold = planted(60)
    maps = unique_variance(embeddings, bold[::-1].copy())
    assert all(abs(values).mean() < 0.01 for values in maps.values())


@pytest.mark.parametrize(("clips", "known"), [(9, False), (10, True)])
def test_a_map_needs_ten_clips(clips, known):
    assert all(
        np.isfinite(values).all() == known for values in unique_variance(*planted(clips)).values()
    )


def test_the_left_hemisphere_is_drawn_on_the_left_and_ventral_areas_below_dorsal_ones():
    def centres(columns):
        values = np.isin(np.arange(8921), columns).astype(float)
        for panel in draw_cortex({"map": values}, False).axes[:2]:
            [drawn] = panel.collections
            corners = np.array([path.vertices[0] for path in drawn.get_paths()])
            yield corners[drawn.get_array().filled(0) > 0.5].mean(axis=0)

    fusiform, parietal = columns_of(["FFC"]), columns_of(["IPS1"])
    for left, right in zip(centres(fusiform[:100]), centres(parietal[-50:]), strict=True):
        assert (left < right).all()
