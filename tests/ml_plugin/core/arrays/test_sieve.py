"""Tests of the sieve filter, against scipy's connected components."""

import numpy as np
import pytest
from scipy import ndimage

from maxlik.ml_plugin.core.arrays.sieve import WindowPosition, sieve_labels


def sieve_full_map(labels, nodata_label, min_pixels):
    """Return `labels` (n_rows, n_columns) sieved as one window."""
    position = WindowPosition(0, 0, np.shape(labels))
    return sieve_labels(np.array(labels, np.uint8), nodata_label, min_pixels, position, np.s_[:, :])


def compute_region_sizes(mask):
    """Return the size of each pixel's 8-connected component of `mask`."""
    component_ids, _ = ndimage.label(mask, np.ones((3, 3)))
    return np.bincount(component_ids.ravel())[component_ids]


def generate_random_map(seed):
    """Return (labels, nodata_label, min_pixels). Every third `seed` gives a map with nodata."""
    rng = np.random.default_rng(seed)
    nodata_label = rng.integers(2, 7)
    min_pixels = rng.choice([2, 3, 5, 9, 20, 60])
    block_size = rng.choice([1, 1, 2])
    labels = rng.integers(0, nodata_label + (seed % 3 == 0), (70, 80))
    labels = labels.repeat(block_size, 0).repeat(block_size, 1)[:70, :80]
    if seed % 2:
        stripes = np.indices(labels.shape).sum(0) // 25 % nodata_label
        labels = np.where(rng.random(labels.shape) < 0.3, labels, stripes)
    return labels, nodata_label, min_pixels


def test_small_region_takes_label_with_longest_boundary():
    labels = [[0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], [1, 2, 2, 1, 0, 0], [1, 1, 1, 1, 0, 0]]
    assert sieve_full_map(labels, 9, min_pixels=3)[2].tolist() == [1, 1, 1, 1, 0, 0]
    assert sieve_full_map(labels, 9, min_pixels=2).tolist() == labels


@pytest.mark.parametrize("seed", range(60))
def test_sieve_removes_small_regions_and_keeps_large_regions_and_nodata(seed):
    labels, nodata_label, min_pixels = generate_random_map(seed)
    sieved = sieve_full_map(labels, nodata_label, min_pixels)
    assert np.array_equal(sieved == nodata_label, labels == nodata_label)
    # A region cannot outgrow the valid area that nodata encloses.
    min_sizes = np.minimum(min_pixels, compute_region_sizes(labels != nodata_label))
    for label in range(nodata_label):
        assert (compute_region_sizes(sieved == label) >= min_sizes)[sieved == label].all()
        large_mask = (labels == label) & (compute_region_sizes(labels == label) >= min_pixels)
        assert (sieved[large_mask] == label).all()


@pytest.mark.parametrize("seed", range(60))
def test_sieved_window_equals_full_map_unless_undetermined(seed):
    labels, nodata_label, min_pixels = generate_random_map(seed)
    expected = sieve_full_map(labels, nodata_label, min_pixels)[30:40, 30:45]
    for halo in (3, 4, 8, 16, 29):
        window = labels[30 - halo : 40 + halo, 30 - halo : 45 + halo].astype(np.uint8)
        position = WindowPosition(30 - halo, 30 - halo, labels.shape)
        output_slices = np.s_[halo:-halo, halo:-halo]
        sieved = sieve_labels(window, nodata_label, min_pixels, position, output_slices)
        assert sieved is None or np.array_equal(sieved, expected)


def test_sieve_returns_none_if_small_region_may_continue_outside_window():
    labels = np.zeros((9, 9), np.uint8)
    labels[4, :5] = 1  # touches the left side
    output_slices = np.s_[3:6, 3:6]
    assert sieve_labels(labels, 9, 10, WindowPosition(5, 5, (30, 30)), output_slices) is None
    at_map_edge = sieve_labels(labels, 9, 10, WindowPosition(5, 0, (30, 30)), output_slices)
    assert np.array_equal(at_map_edge, np.zeros((3, 3)))
