"""Tests of the general array utilities."""

import numpy as np
import pytest

from maxlik.ml_plugin.core.arrays.operations import (
    compute_mean_and_scatter,
    group_indices,
    hash_indices,
    recode_labels,
    run_length_encode,
    subsample_evenly,
)


def test_group_indices_yields_each_label_with_its_indices():
    labels = np.array([5, 2, 5, 5, 2])
    groups = [(label, indices.tolist()) for label, indices in group_indices(labels)]
    assert groups == [(2, [1, 4]), (5, [0, 2, 3])]
    assert list(group_indices(np.arange(0))) == []


def test_subsample_evenly_returns_at_most_max_size_entries():
    assert subsample_evenly(np.arange(10), 4).tolist() == [0, 2, 5, 7]
    assert subsample_evenly(np.arange(3), 4).tolist() == [0, 1, 2]


def test_run_length_encode_continues_runs_across_rows():
    values, lengths = run_length_encode(np.array([[7, 7, 1], [1, 1, 7]]))
    assert (values.tolist(), lengths.tolist()) == ([7, 1, 7], [2, 3, 1])


@pytest.mark.parametrize("codes", [[4, 5, 6, 99], [4, 5, 7, 8]])
def test_recode_labels_equals_indexing(codes):
    labels = np.array([2, 0, 1], np.uint8)
    lookup_table = np.array(codes, np.int16)
    assert recode_labels(labels, lookup_table).tolist() == lookup_table[labels].tolist()


def test_hash_indices_is_uniform_and_depends_only_on_index_and_seed():
    flat_indices = np.arange(10_000)
    keys = hash_indices(flat_indices)
    decile_counts = np.bincount((keys / 2.0**64 * 10).astype(np.int64))
    assert abs(decile_counts - 1000).max() < 120
    assert np.array_equal(hash_indices(flat_indices[500:]), keys[500:])
    assert not (hash_indices(flat_indices, seed=1) == keys).any()


def test_scatter_of_constant_band_is_exactly_zero():
    mean, scatter = compute_mean_and_scatter(np.full((1, 7), 0.1))
    assert (mean.item(), scatter.item()) == (0.1, 0)
