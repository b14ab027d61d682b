"""The GPU benchmarks run, at toy size, and agree with their peers. Nothing here asserts a time."""

import pytest

from benchmarks import gpu
from benchmarks.measure import Bench, check_alike


@pytest.mark.parametrize("rows_of", [gpu.generation, gpu.training])
def test_a_gpu_benchmark_gives_its_ratios(tmp_path, settings, rows_of):
    rows = list(rows_of(Bench(tmp_path, 1, settings)))
    assert sum(bool(row.theirs and row.ours) for row in rows) == 2


def test_a_peer_that_disagrees_fails_its_benchmark():
    with pytest.raises(AssertionError, match=r"correlate at 0\.5000"):
        check_alike([1, 2, 3], [1, 3, 2], 0.9)
