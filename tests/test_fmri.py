import files
import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from nilearn.signal import clean

from vcflow_core.api import Bold, UserError, flat_map, visual_vertices
from vcflow_core.config import load_settings
from vcflow_core.fmri.atlas import HEMISPHERE, columns_of, surface
from vcflow_core.fmri.averaging import signal_share, trial_scale
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.confounds import read_confounds
from vcflow_core.fmri.flatmap import mapped_columns, pixel_weights
from vcflow_core.fmri.prepare import Preparation, prepare
from vcflow_core.fmri.rois import extract_rois
from vcflow_core.fmri.timing import means_over
from vcflow_core.fmri.trends import at_order
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.clips import clip_times
from vcflow_core.support.store import Rows, Store, writing

FMRI = load_settings({}).fmri


def test_the_streams_have_the_published_sizes():
    sizes = {
        name: [len(columns_of(areas)) for _, areas in scheme]
        for name, scheme in FMRI.schemes.items()
    }
    assert sizes == {"A": [4183, 2074, 2664], "B": [4183, 2759, 1979]}
    assert len(visual_vertices()) == 8921
    assert (np.diff(visual_vertices()) > 0).all()


def test_the_flat_map_shows_8405_vertices_where_the_flat_surface_has_them():
    columns, weights = pixel_weights()
    assert len(mapped_columns()) == 8405
    np.testing.assert_array_equal(np.unique(columns[weights > 0]), mapped_columns())
    right = visual_vertices() >= HEMISPHERE
    x, y, side, inside = flat_map(
        np.stack([*surface("flat")[0][visual_vertices(), :2].T, right, np.ones(8921)])
    )
    np.testing.assert_allclose(inside[inside > 0], 1, atol=1e-5)
    rows, across = np.indices((256, 256))
    for half in (0, 1):
        own = (inside > 0) & (side.round() == half)
        assert np.corrcoef(x[own], across[own])[0, 1] > 0.9999
        assert np.corrcoef(y[own], rows[own])[0, 1] < -0.9999


def test_zscoring_matches_nilearn(tmp_path):
    random, time = np.random.default_rng(0), np.linspace(-1, 1, 60)[:, None]
    motion = random.standard_normal((60, 2))
    data = 9000 + 30 * files.noise(60) + 80 * time**3 + 20 * motion[:, :1]
    table = "trans_x\tother\trot_z\n" + "".join(f"{a}\tn/a\t{b}\n" for a, b in motion)
    (tmp_path / "c.tsv").write_text(table)
    confounds = read_confounds(tmp_path / "c.tsv", ["trans_x", "rot_z"], 60)
    found = zscore(Bold(data.astype("f4"), 8, ""), 4, confounds).data
    regressors = np.hstack([time ** np.arange(1, 5), motion])
    expected = clean(data, detrend=False, confounds=regressors, standardize=None)
    np.testing.assert_allclose(found, (expected - expected.mean(0)) / expected.std(0), atol=1e-3)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_putting_trend_terms_back_is_detrending_at_a_lower_order(tmp_path, order):
    random, time = np.random.default_rng(0), np.linspace(-1, 1, 80)[:, None]
    data = 500 + files.noise(80) + time ** np.arange(5) @ random.normal(0, 3, (5, 8921))
    data[20] = np.nan
    (table := tmp_path / "c.tsv").write_text(
        "x\ty\n" + "".join(f"{x}\t0\n" for x in random.random(80))
    )
    how = Preparation.of(FMRI).model_copy(update={"confounds": ["x"]})
    highest, lower = (
        prepare(Bold(data.astype("f4"), 7, ""), 3 + clip_times(200), each, table)
        for each in (how, how.model_copy(update={"detrend_order": order}))
    )
    found = at_order(highest.responses, highest.drift, highest.trend, order)
    assert np.abs(highest.responses - lower.responses).mean() > 0.1
    np.testing.assert_allclose(found, lower.responses, atol=1e-3)


def test_a_short_run_loses_no_more_than_its_linear_trend():
    slow = np.linspace(-1, 1, 60, dtype="f4")[:, None] ** 2
    found = zscore(Bold(slow, 2, ""), 4).data
    np.testing.assert_allclose(found, (slow - slow.mean()) / slow.std(), atol=1e-4)


def test_an_na_in_the_first_row_of_confounds_is_their_mean(tmp_path):
    (tmp_path / "c.tsv").write_text("fd\tx\nn/a\t0\n" + "1\t0\n3\t0\n" * 4)
    assert read_confounds(tmp_path / "c.tsv", ["fd"], 9)[:3, 0].tolist() == [0, -1, 1]


def test_flat_and_missing_vertices_become_zero_and_leave_the_others_alone():
    data = 100 + files.noise(50)
    broken = data.copy()
    broken[:, 0], broken[:, 1], broken[:, 2] = np.nan, 0, 1234.5
    broken[7, 3], broken[:, 4] = np.inf, 100 + np.arange(50)
    whole, found = (
        zscore(extract_rois(Bold(d, 2, ""), VISUAL_AREAS), 4).data for d in (data, broken)
    )
    assert not found[:, :5].any()
    np.testing.assert_allclose(found[:, 5:], whole[:, 5:], atol=1e-5)
    broken[:, :5000] = 0
    with pytest.raises(UserError, match=r"a\.nii: only 44% of visual cortex"):
        extract_rois(Bold(broken, 2, "a.nii"), VISUAL_AREAS)


@pytest.mark.parametrize(("onset", "volume"), [(0, 8), (-2, 7), (4, 10)])
def test_a_pulse_lands_on_the_right_volume(onset, volume):
    data = np.zeros((20, 1), np.float32)
    data[volume] = 1
    found = means_over(Bold(data, 2, ""), onset + clip_times(10) + 6)
    assert found[:, 0].tolist() == np.eye(10)[5].tolist()


@given(st.integers(30, 300), st.integers(-500, 900), st.integers(10, 900))
def test_pairing_is_the_overlap_weighted_mean(tr, start, length):
    """All times are in hundredths of a second, so that counting them is exact."""
    data = np.random.default_rng(0).standard_normal((90, 2), np.float32)
    expected = np.repeat(data, tr, axis=0)[start + 600 : start + 600 + length].mean(axis=0)
    found = means_over(Bold(data, tr / 100, ""), np.array([[start, start + length]]) / 100 + 6)
    np.testing.assert_allclose(found[0], expected, atol=1e-4)


def test_an_average_can_be_scaled_back_to_a_trials_variance():
    repeats = np.sqrt(0.2) * files.noise(20, 9) + np.sqrt(0.8) * np.stack(
        [files.noise(20, n) for n in range(4)]
    )
    assert signal_share(repeats) == pytest.approx(0.2, abs=0.01)
    assert (repeats.mean(axis=0) / trial_scale(4, 0.2)).var() == pytest.approx(1, abs=0.02)
    assert trial_scale(4, 1) == 1


def test_stores_are_sharded_zarr_that_reads_back_by_row(tmp_path):
    values = np.arange(2500 * 3, dtype=np.float16).reshape(-1, 3)
    for name, part in (("a", values[:2100]), ("b", values[2100:])):
        with writing(tmp_path / name) as store:
            for piece in np.array_split(part, 7):
                store.append(x=piece)
    array = zarr.open_group(tmp_path / "a")["x"]
    assert (array.chunks, array.shards) == ((1, 3), (1024, 3))
    np.testing.assert_array_equal(array[:], values[:2100])
    rows = np.array([[2499, 0], [2100, 1024]])
    np.testing.assert_array_equal(Rows([tmp_path / "a", tmp_path / "b"], "x")[rows], values[rows])
    (tmp_path / "a/x/c/1/0").unlink()
    with pytest.raises(ValueError, match="NOT_FOUND"):
        Store(tmp_path / "a")["x"][:]


def test_a_store_that_was_not_finished_is_not_there(tmp_path):
    def interrupted():
        with writing(tmp_path / "a.zarr") as store:
            store.append(x=np.ones((2000, 2)))
            assert not (tmp_path / "a.zarr").exists()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not list(tmp_path.iterdir())
