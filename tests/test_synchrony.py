import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.synchrony import ShownRun, Sums, Verdict, compare_runs
from vcflow_core.support.clips import clip_times

VERTICES = 100


def film(seed, clips=150, smooth=1):
    """The response to each clip. It is slow, as BOLD is."""
    white = np.random.default_rng(seed).standard_normal((clips, VERTICES))
    slow = gaussian_filter1d(white, smooth, axis=0)
    return slow / slow.std()


def showing(seed, signal, late=0, noise=2, clips=None):
    """A run with its responses 6 s, and `late` seconds more, after the stated times."""
    clips = np.arange(len(signal)) if clips is None else clips
    data = noise * np.random.default_rng([1, seed]).standard_normal((len(clips) + 8, VERTICES))
    volume = np.arange(len(clips)) + 3 + late // 2
    scanned = (volume >= 0) & (volume < len(data))
    data[volume[scanned]] += signal[clips[scanned]]
    series = Bold((data / data.std()).astype("f4"), 2, "")
    return ShownRun(clips, clip_times(len(clips)), lambda: series)


def faulty(verdicts):
    return [index for index, verdict in enumerate(verdicts) if verdict.fault]


@pytest.mark.parametrize("late", [4, -4, 10, -40, 200, -240])
@pytest.mark.parametrize("noise", [0.3, 2])
def test_only_the_run_that_is_out_of_sync_is_blamed_even_if_it_is_the_clearest(late, noise):
    runs = [showing(0, film(0), late, noise), showing(1, film(0)), showing(2, film(0))]
    verdicts = compare_runs(runs, 6)
    assert [each.out_of_sync for each in verdicts] == [True, False, False]
    assert faulty(verdicts) == [0]
    assert verdicts[0].best_lag_seconds == 6 + late
    assert verdicts[0].best_agreement > verdicts[0].agreement
    assert f"`onset` by {late:+} s" in verdicts[0].fault


@pytest.mark.parametrize("late", [0, 2, -2])
def test_a_slower_or_faster_response_is_no_fault(late):
    runs = [showing(0, film(0), late), showing(1, film(0)), showing(2, film(0))]
    assert faulty(compare_runs(runs, 6)) == []


def test_a_short_clear_run_is_caught_though_its_film_resembles_itself():
    signal = film(0, 16, smooth=2)
    runs = [showing(seed, signal, 0 if seed else 6, noise=0.5) for seed in range(4)]
    assert faulty(compare_runs(runs, 6)) == [0]


def test_of_two_runs_out_of_sync_either_may_be_wrong():
    verdicts = compare_runs([showing(0, film(0), 20), showing(1, film(0))], 6)
    assert [each.best_lag_seconds for each in verdicts] == [26, -14]
    assert all("only other run" in each.fault for each in verdicts)


def test_another_film_is_claimed_only_where_the_others_agree():
    runs = [showing(0, film(9)), showing(1, film(0)), showing(2, film(0))]
    verdicts = compare_runs(runs, 6)
    assert faulty(verdicts) == [0]
    assert "another film" in verdicts[0].fault
    assert not verdicts[0].out_of_sync
    assert faulty(compare_runs(runs[:2], 6)) == []
    assert faulty(compare_runs([showing(n, film(n // 5), noise=30) for n in range(6)], 6)) == []


def test_a_noisy_person_is_no_fault():
    runs = [showing(0, film(0), noise=12), showing(1, film(0)), showing(2, film(0))]
    assert faulty(compare_runs(runs, 6)) == []


def test_each_person_may_see_other_images_in_another_order_and_some_twice():
    orders = np.random.default_rng(0).integers(100, size=(4, 120))
    runs = [showing(n, film(0, 100, 0.1), 0 if n else -30, clips=orders[n]) for n in range(4)]
    verdicts = compare_runs(runs, 6)
    assert faulty(verdicts) == [0]
    assert [each.best_lag_seconds for each in verdicts] == [-24, 6, 6, 6]
    assert compare_runs(runs[:1], 6, Sums.of(runs, 6)) == verdicts[:1]


def test_agreement_is_the_mean_cosine_with_the_sum_of_the_others():
    runs = [showing(n, film(0)) for n in range(3)]
    own, *others = (run.load().data[3:153] for run in runs)
    norms = np.linalg.norm(own, axis=1) * np.linalg.norm(sum(others), axis=1)
    cosines = (own * sum(others)).sum(axis=1) / norms
    assert compare_runs(runs, 6)[0].agreement == pytest.approx(cosines.mean(), abs=1e-4)
    assert compare_runs(runs[:1], 6) == [Verdict()]
