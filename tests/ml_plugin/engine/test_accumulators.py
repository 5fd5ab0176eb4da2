"""Pixel counts and areas, accumulated over tiles."""

import numpy as np
import pytest

from maxlik.ml_plugin.engine.accumulators import AreaAccumulator, SparseCounts


@pytest.mark.parametrize("seed", range(5))
def test_accumulated_tiles_equal_a_per_pixel_count(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 5, (30, 8)).repeat(5, axis=1).astype("u1")  # 4 is nodata
    zone_indices = rng.integers(0, 300, labels.shape)
    areas = rng.random(labels.shape)
    accumulator = AreaAccumulator(n_labels=4, n_zones=300)
    for rows in np.array_split(np.arange(30), 4):
        counts = SparseCounts.from_labels(labels[rows], areas[rows], zone_indices[rows])
        accumulator.add_counts(counts)

    expected_counts, expected_hectares = np.zeros((2, 300, 5))
    for zone_index, label, area in zip(zone_indices.flat, labels.flat, areas.flat):
        expected_counts[zone_index, label] += 1
        expected_hectares[zone_index, label] += area
    assert np.array_equal(accumulator.pixel_counts, expected_counts[:, :4])
    np.testing.assert_allclose(accumulator.hectares, expected_hectares[:, :4])
    np.testing.assert_allclose(accumulator.label_areas, expected_hectares.sum(axis=0)[:4])


def test_accumulator_reports_pixels_if_pixel_areas_are_unknown():
    accumulator = AreaAccumulator(3)
    accumulator.add_counts(SparseCounts.from_labels(np.array([0, 0, 2])))
    accumulator.add_counts(SparseCounts.from_labels(np.arange(0)))
    assert accumulator.area_unit == "pixels"
    assert accumulator.label_areas.tolist() == [2, 0, 1]
    _, hectares = accumulator.get_count_and_hectares(1)
    assert np.isnan(hectares)
