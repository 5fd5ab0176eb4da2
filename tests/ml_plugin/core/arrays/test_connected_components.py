"""Tests of run-based connected-component labelling."""

import numpy as np
import pytest
from scipy import ndimage

from maxlik.ml_plugin.core.arrays.connected_components import RowRuns, find_connected_components


def test_run_edges_have_boundary_lengths_in_quarters_of_a_pixel_side():
    runs = RowRuns(np.array([[0, 0, 1], [2, 2, 0]]))
    assert runs.pixel_run_ids.tolist() == [[0, 0, 1], [2, 2, 3]]
    vertical_edges = [(0, 2, 8), (1, 3, 4)]
    diagonal_edges = [(0, 3, 1), (1, 2, 1)]
    horizontal_edges = [(0, 1, 4), (2, 3, 4)]
    assert list(zip(*runs.build_edges())) == vertical_edges + diagonal_edges + horizontal_edges


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (30, 40)])
def test_run_components_equal_scipy_8_connected_components(rng, shape):
    labels = rng.integers(3, size=shape)
    runs = RowRuns(labels)
    edges = runs.build_edges()
    edges = edges.select(runs.labels[edges.sources] == runs.labels[edges.targets])
    component_ids = find_connected_components(edges, runs.n_runs)[runs.pixel_run_ids]
    for label in range(3):
        mask = labels == label
        expected_ids, n_expected = ndimage.label(mask, np.ones((3, 3)))
        id_pairs = set(zip(component_ids[mask], expected_ids[mask]))
        assert len(id_pairs) == len(set(component_ids[mask])) == n_expected
