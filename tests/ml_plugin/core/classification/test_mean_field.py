import numpy as np
import pytest
from scipy.special import softmax

from support.mean_field_helpers import compute_smoothed_costs, sum_neighbour_messages

from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.classification.mean_field import MEAN_FIELD_HALO_PIXELS


def compute_smoothed_grid(costs, beta):
    """Return `costs` (n_classes, n_rows, n_columns) after smoothing with pairwise weight `beta`."""
    smoothed_costs = compute_smoothed_costs(costs.reshape(len(costs), -1), Tile(costs), beta)
    return smoothed_costs.reshape(costs.shape)


@pytest.mark.parametrize(("logit_margin", "expected_label"), [(7.9, 0), (8.1, 1)])
def test_mean_field_keeps_a_label_whose_margin_exceeds_eight_beta(logit_margin, expected_label):
    costs = np.zeros((2, 9, 9))
    costs[1] = 100
    costs[:, 4, 4] = 2 * logit_margin, 0
    assert compute_smoothed_grid(costs, 1)[:, 4, 4].argmin() == expected_label


def test_mean_field_on_a_tile_with_halo_equals_the_full_image(rng):
    costs = rng.uniform(0, 3, (3, 40, 40))
    with_halo = slice(15 - MEAN_FIELD_HALO_PIXELS, 25 + MEAN_FIELD_HALO_PIXELS)
    interior = slice(MEAN_FIELD_HALO_PIXELS, -MEAN_FIELD_HALO_PIXELS)
    tile_costs = compute_smoothed_grid(costs[:, with_halo, with_halo], 1)
    expected = compute_smoothed_grid(costs, 1)[:, 15:25, 15:25]
    assert np.array_equal(tile_costs[:, interior, interior], expected)


def test_mean_field_does_not_propagate_infinite_costs(rng):
    costs = rng.uniform(0, 3, (2, 9, 9))
    costs[:, 4, 4] = np.inf
    assert np.isfinite(compute_smoothed_grid(costs, 1)).all()


@pytest.mark.parametrize("shape", [(11, 13), (1, 30), (30, 1), (3, 5), (9, 8)])
@pytest.mark.parametrize(("beta", "max_cost"), [(0.7, 9), (1.5, 200), (3, 30), (30, 900)])
def test_mean_field_equals_the_reference_implementation(rng, shape, beta, max_cost):
    costs, valid_mask = rng.uniform(0, max_cost, (3, *shape)), rng.random(shape) > 0.2
    expected_costs = costs
    for dilation in (4, 2, 1):
        posteriors = softmax(-expected_costs / 2, axis=0)
        expected_costs = costs - 2 * beta * sum_neighbour_messages(posteriors, valid_mask, dilation)
    smoothed_costs = compute_smoothed_costs(costs[:, valid_mask], Tile(costs, valid_mask), beta)
    np.testing.assert_allclose(
        softmax(-smoothed_costs / 2, axis=0),
        softmax(-expected_costs[:, valid_mask] / 2, axis=0),
        atol=1e-4 * beta,
    )
