import numpy as np
import pytest

from maxlik.ml_plugin.common.options import Allocation
from maxlik.ml_plugin.core.accuracy.allocation import allocate_sample_points, compute_sample_size


def allocate_points(sample_size, pixel_counts, allocation, min_points=50):
    areas = pixel_counts.astype(float)
    return allocate_sample_points(sample_size, areas, pixel_counts, allocation, min_points)


def test_allocation_rounds_by_largest_remainder():
    point_counts = allocate_points(10, np.array([140, 380, 480]), Allocation.PROPORTIONAL, 0)
    assert point_counts.tolist() == [1, 4, 5]


@pytest.mark.parametrize("seed", range(20))
def test_allocation_sums_to_the_sample_size_within_the_pixel_counts(seed):
    rng = np.random.default_rng(seed)
    pixel_counts = np.append((10 ** rng.uniform(0, 6, 6)).astype(int), 0)
    sample_size = int(rng.integers(1, 3000))
    for allocation in Allocation:
        point_counts = allocate_points(sample_size, pixel_counts, allocation)
        assert point_counts.sum() == min(sample_size, pixel_counts.sum())
        assert (point_counts <= pixel_counts).all()


@pytest.mark.parametrize(
    ("allocation", "expected_counts"),
    [
        (Allocation.PROPORTIONAL_WITH_MINIMUM, [200, 50, 50]),
        (Allocation.PROPORTIONAL, [270, 27, 3]),
        (Allocation.EQUAL, [100, 100, 100]),
    ],
)
def test_allocation_matches_a_worked_example(allocation, expected_counts):
    assert allocate_points(300, np.array([9000, 900, 100]), allocation).tolist() == expected_counts


def test_sample_size_matches_a_worked_example():
    assert compute_sample_size(0.02, 0.8) == 400


def test_large_strata_keep_half_their_proportional_allocation_among_many_rare_strata():
    pixel_counts = np.array([15_000] * 6 + [333] * 30)
    point_counts = allocate_points(500, pixel_counts, Allocation.PROPORTIONAL_WITH_MINIMUM)
    assert point_counts[:6].min() >= 500 * 0.15 / 2
    assert point_counts[6:].min() >= 8
