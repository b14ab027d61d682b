import json
import tracemalloc
from dataclasses import replace

import files
import numpy as np
import pytest
from scipy.stats import gamma

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.censor import bad_volumes
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.export import write_dtseries
from vcflow_core.fmri.formats.names import companions
from vcflow_core.fmri.formats.readers import read_bold, scan_length
from vcflow_core.fmri.prepare import Preparation, clips_covered, prepare
from vcflow_core.fmri.timing import covered
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.clips import clip_times

HOW = Preparation(areas=list(VISUAL_AREAS), detrend_order=4, confounds=[], lag_seconds=6, window=2)
NOISE = files.noise(60)
BASELINE = 1000 + 100 * files.noise(1, 1)
SHOWN = clip_times(50)  # clip i has its response in volume i + 3
XCPD = "sub-1_task-a_run-2_space-fsLR_den-91k_desc-denoised_bold.dtseries.nii"


def raw(values=NOISE):
    return (BASELINE + 10 * values).astype("f4")


def listed(prepared):
    return [(each.kind, each.which, each.clips) for each in prepared.excluded]


def found(data):
    return np.flatnonzero(np.any(list(bad_volumes(data).values()), axis=0)).tolist()


def residuals(data, good):
    design = np.vander(np.arange(len(data)), 2)[good]
    left = data[good] - design @ np.linalg.lstsq(design, data[good].astype(float))[0]
    return left / left.std(axis=0)


@pytest.mark.parametrize("units", ["scanner", "z"])
@pytest.mark.parametrize(
    ("volumes", "gain", "cause"),
    [
        ([0, 1, 2], [1.5, 1.2, 1.04], "bright"),
        ([20], [0], "blank|spike"),
        ([20, 21, 59], [np.nan] * 3, "missing"),
        ([30], [1.2], "spike"),
        ([30, 31, 32, 33], [0.7] * 4, "spike"),
    ],
)
def test_bad_volumes_stay_out_of_everything(volumes, gain, cause, units):
    data = raw()
    data[volumes] *= np.array(gain, "f4")[:, None]
    if units == "z":
        data = (data - np.nanmean(data, axis=0)) / np.nanstd(data, axis=0)
    run, before = Bold(data, 2, ""), data.copy()
    prepared, good = prepare(run, SHOWN, HOW), ~np.isin(np.arange(60), volumes)
    for series in (prepared.series.data, zscore(run).data):
        np.testing.assert_allclose(series[good], residuals(data, good), atol=1e-3)
        assert not series[volumes].any()
    np.testing.assert_array_equal(prepared.usable, good[3:53])
    assert sum(each.clips for each in prepared.excluded) == (~good[3:53]).sum()
    assert any(word in prepared.excluded[0].reason for word in cause.split("|"))
    window = np.flatnonzero(prepared.usable)[:, None] + np.arange(1, 6)
    responses = prepared.responses[prepared.windows]
    np.testing.assert_array_equal(responses, prepared.series.data[window])
    np.testing.assert_array_equal(data, before)


def test_a_volume_that_lacks_one_hemisphere_goes_and_absent_vertices_hide_nothing():
    data = raw()
    data[:, :500], data[:, 500:1000] = np.nan, 0
    data[10, 4500:], data[20, 4500:], data[30, 1000:] = np.nan, 0, 7
    assert found(data) == [10, 20, 30]


def test_zeros_in_demeaned_data_are_bad_only_where_responses_are():
    data = NOISE.copy()
    data[:3] = data[-2:] = 0
    assert listed(prepare(Bold(data, 2, ""), SHOWN, HOW)) == []
    data[[3, 20]] = 0
    prepared = prepare(Bold(data, 2, ""), SHOWN, HOW)
    assert listed(prepared) == [("volumes", "3, 20", 0), ("clips", "0, 17", 2)]


@pytest.mark.parametrize("amplitude", [3, 30])
@pytest.mark.parametrize("tr", [0.8, 2, 3])
def test_a_whole_field_response_to_rare_blocks_is_no_spike(amplitude, tr):
    seconds = np.arange(120)[:, None] * tr % 80
    response = gamma.cdf(seconds - 20, 6) - gamma.cdf(seconds - 32, 6)
    assert found(raw(files.noise(120) + amplitude * response)) == []


def test_a_spike_is_found_under_a_strong_drift():
    values = NOISE + np.linspace(-20, 20, 60)[:, None]
    values[25] += 12
    assert found(raw(values)) == [25]


def test_a_showing_goes_only_if_most_of_its_response_is_bad():
    data = raw()
    data[[20, 30, 31]] = np.nan
    prepared = prepare(Bold(data, 1, ""), clip_times(20), HOW)
    assert listed(prepared) == [("volumes", "20, 30-31", 0), ("clips", "12", 1)]


def test_flags_of_non_steady_state_count_though_no_confound_is_regressed(tmp_path):
    header = "non_steady_state_outlier00\tnon_steady_state_outlier01\tmotion_outlier00\n"
    rows = "".join(f"{int(n == 0)}\t{int(n == 1)}\t{int(n == 9)}\n" for n in range(60))
    (tmp_path / "c.tsv").write_text(header + rows)
    prepared = prepare(Bold(raw(), 2, ""), SHOWN, HOW, tmp_path / "c.tsv")
    assert listed(prepared) == [("volumes", "0-1", 0)]
    assert not prepared.series.data[:2].any()
    with pytest.raises(UserError, match="60 rows for a scan of 59"):
        prepare(Bold(raw()[1:], 2, ""), SHOWN, HOW, tmp_path / "c.tsv")


def test_showings_beyond_either_end_of_the_scan_are_left_out():
    shown = clip_times(63) - 8
    prepared = prepare(Bold(raw(), 2, ""), shown, HOW)
    assert listed(prepared) == [("clips", "0, 61-62", 3)]
    np.testing.assert_array_equal(prepared.usable, covered(60, 2, shown, 6))
    np.testing.assert_array_equal(prepared.times, shown[1:61])


@pytest.mark.parametrize(
    ("data", "shown", "message"),
    [
        (raw(), SHOWN + 500, "too short.*`onset` and `tr`"),
        (raw(), SHOWN[:0], "too short.*`onset` and `tr`"),
        (raw(), SHOWN - 500, "before the scan starts"),
        (raw() * np.nan, SHOWN, "only 0% of visual cortex"),
        (raw() * (np.arange(60) != 3)[:, None], SHOWN[:1], r"bad volumes \(3: blank"),
    ],
)
def test_a_run_with_nothing_usable_is_refused(data, shown, message):
    with pytest.raises(UserError, match=f"a.nii: .*{message}"):
        prepare(Bold(data, 2, "a.nii"), shown, HOW)


@pytest.mark.parametrize(("stated", "shift"), [(None, 0), (0, 1), (1, 0), (1.5, -0.5)])
def test_start_time_is_applied_once(tmp_path, stated, shift):
    write_dtseries(scan := tmp_path / "a.dtseries.nii", raw(), 2)
    (tmp_path / "a.json").write_text(json.dumps({} if stated is None else {"StartTime": stated}))
    run = read_bold(scan)
    prepared = prepare(run, SHOWN, HOW)
    by_hand = prepare(replace(run, start_time=None), SHOWN + shift, HOW)
    np.testing.assert_array_equal(prepared.responses, by_hand.responses)
    np.testing.assert_array_equal(prepared.times, SHOWN + shift)
    assert prepared.series.start_time is None
    assert scan_length(scan, None, None) == (60, 2, shift)
    assert clips_covered(run, 0, 6) == (56 if shift > 0 else 57)


@pytest.mark.parametrize("cut", [True, False])
def test_volumes_that_xcpd_censored_are_gaps_in_their_places(tmp_path, cut):
    censored = np.isin(np.arange(60), [0, 10, 11])
    table = tmp_path / "sub-1_task-a_run-2_outliers.tsv"
    table.write_text("framewise_displacement\n" + "".join(f"{int(n)}\n" for n in censored))
    write_dtseries(scan := tmp_path / XCPD, NOISE[~censored] if cut else NOISE, 2)
    np.testing.assert_array_equal(read_bold(scan).data, np.where(censored[:, None], np.nan, NOISE))
    assert scan_length(scan, None, None) == (60, 2, 0)
    assert table in companions(scan, None)
    write_dtseries(scan, NOISE[1:], 2)
    with pytest.raises(UserError, match=r"has 59 volumes, but .* lists 60, of which 57"):
        read_bold(scan)


def test_preparing_takes_room_for_the_series_and_the_responses_alone():
    data = np.tile(raw(), (15, 1))
    data[100] = np.nan
    tracemalloc.start()
    prepare(Bold(data, 2, ""), clip_times(890), HOW)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.3 * data.nbytes
