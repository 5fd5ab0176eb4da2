"""Neighbourhood features, compared with scipy's filters and densities."""

import numpy as np
import pytest
from scipy import ndimage, special, stats

from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.classification.neighbourhood_features import (
    LOCAL_MEAN_HALO_PIXELS,
    LocalMeanModel,
    NeighbourhoodFeatures,
    extract_neighbourhood_features,
)
from maxlik.ml_plugin.core.models.gaussian import GaussianModel

TEMPERATURE = 1.5


def build_binomial_kernel(dilations):
    kernel_1d = [1]
    for dilation in dilations:
        kernel_1d = np.convolve(kernel_1d, np.bincount([0, dilation, dilation, 2 * dilation]))
    return np.outer(kernel_1d, kernel_1d)


def generate_tile(rng):
    data, valid_mask = rng.normal(size=(2, 40, 45)), rng.random((40, 45)) < 0.8
    return Tile(np.where(valid_mask, data, np.nan), valid_mask)


def generate_scale_model(rng):
    factors = rng.normal(size=(3, 4, 6)) / 3
    means, covariances = rng.normal(size=(3, 4)) / 2, factors @ factors.transpose(0, 2, 1)
    return LocalMeanModel(GaussianModel(means, covariances), TEMPERATURE)


def test_local_means_exclude_nodata_and_pixels_outside_the_tile():
    tile = generate_tile(np.random.default_rng(0))
    features_by_scale = extract_neighbourhood_features(tile, np.array(np.nonzero(tile.valid_mask)))
    for features, dilations in zip(features_by_scale, [(1, 1), (1, 1, 2, 4)]):
        kernel = build_binomial_kernel(dilations)
        *sums, weights = (
            ndimage.convolve(plane, kernel, mode="constant")[tile.valid_mask]
            for plane in (*np.nan_to_num(tile.data), 1.0 * tile.valid_mask)
        )
        assert features == pytest.approx(np.vstack([tile.gather_valid_pixels(), sums / weights]))


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-25, 0), (1e25, 0), (20, 10_000)])
@pytest.mark.parametrize("pixel_weight", [0, 0.98])
def test_logit_adjustments_follow_the_interior_posteriors(gain, offset, pixel_weight):
    rng = np.random.default_rng(1)
    base_model = generate_scale_model(rng).interior_model
    # `pixel_weight` makes the local means correlate with the pixel's features.
    transform = gain * np.kron([[1, 0], [pixel_weight, 1 - pixel_weight]], np.eye(2))
    features = (transform @ rng.normal(size=(4, 200)) / 2 + offset).astype(np.float32)
    means = base_model.means @ transform.T + offset
    covariances = transform @ base_model.covariances @ transform.T
    scale_model = LocalMeanModel(GaussianModel(means, covariances), TEMPERATURE)

    logpdf = stats.multivariate_normal.logpdf
    total_covariance = covariances[:, 2:, 2:].mean(axis=0) + np.cov(means[:, 2:].T, ddof=0)
    local_mean_logits = logpdf(features[2:].T, means[:, 2:].mean(axis=0), total_covariance)
    interior_logits, edge_logits = [], []
    for mean, covariance in zip(means, covariances):
        interior_logits.append(logpdf(features.T, mean, covariance))
        edge_logits.append(logpdf(features[:2].T, mean[:2], covariance[:2, :2]) + local_mean_logits)
    posteriors = special.softmax(np.array(interior_logits + edge_logits) / TEMPERATURE, axis=0)
    expected = np.log(1 + 5 * posteriors[:3])
    assert scale_model.compute_logit_adjustments(features) == pytest.approx(expected, abs=1e-3)


def test_logit_adjustments_are_zero_where_costs_overflow():
    rng = np.random.default_rng(1)
    scale_model, features = generate_scale_model(rng), rng.normal(size=(4, 3)).astype(np.float32)
    features[0, 1] = 3e38
    adjustments = scale_model.compute_logit_adjustments(features)
    assert not adjustments[:, 1].any()
    expected = scale_model.compute_logit_adjustments(features[:, [0, 2]])
    assert adjustments[:, [0, 2]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_adjust_costs_skips_only_pixels_whose_label_cannot_change(seed):
    rng = np.random.default_rng(seed)
    tile, scale_models = generate_tile(rng), [generate_scale_model(rng), generate_scale_model(rng)]
    coordinates = np.array(np.nonzero(tile.valid_mask))
    costs = rng.uniform(0, 40, (3, coordinates.shape[1]))
    features_by_scale = extract_neighbourhood_features(tile, coordinates)
    adjustments = sum(
        scale_model.compute_logit_adjustments(features)
        for scale_model, features in zip(scale_models, features_by_scale)
    )
    adjusted_costs, context_weight = costs.copy(), 2
    NeighbourhoodFeatures(None, scale_models).adjust_costs(adjusted_costs, tile, context_weight)

    inner_mask = (
        (coordinates >= LOCAL_MEAN_HALO_PIXELS)
        & (coordinates < np.array(tile.shape)[:, None] - LOCAL_MEAN_HALO_PIXELS)
    ).all(axis=0)
    labels = adjusted_costs.argmin(axis=0)[inner_mask]
    expected_labels = (costs - 2 * context_weight * adjustments).argmin(axis=0)[inner_mask]
    assert np.array_equal(labels, expected_labels)
    assert (labels != costs.argmin(axis=0)[inner_mask]).any()
    assert (adjusted_costs == costs).all(axis=0).any()
