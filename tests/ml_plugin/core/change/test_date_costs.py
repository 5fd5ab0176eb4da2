from dataclasses import replace

import numpy as np
import pytest

from support.synthetic_scenes import SyntheticScene

from maxlik import Signatures
from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.change.date_costs import DateCostEvaluator
from maxlik.ml_plugin.core.change.outlier_class import OutlierThresholds
from maxlik.ml_plugin.core.classification.neighbourhood_features import (
    LOCAL_MEAN_HALO_PIXELS,
    LocalMeanModel,
    NeighbourhoodFeatures,
    extract_neighbourhood_features,
)


def fit_signatures(scene, tile, has_neighbourhood_features, **options):
    """Return signatures fitted with `options` to `tile` and the ground truth of `scene`."""
    codes = scene.build_ground_truth()
    signatures = Signatures.fit(tile.gather_valid_pixels().T, codes.ravel(), **options)
    if not has_neighbourhood_features:
        return signatures
    subgrid = slice(LOCAL_MEAN_HALO_PIXELS, None, 2)
    pixel_coordinates = np.indices(codes.shape)[:, subgrid, subgrid].reshape(2, -1)
    scale_models = [
        LocalMeanModel(Signatures.fit(features.T, codes[tuple(pixel_coordinates)]).model, 1)
        for features in extract_neighbourhood_features(tile, pixel_coordinates)
    ]
    return replace(signatures, neighbourhood_features=NeighbourhoodFeatures(None, scale_models))


@pytest.mark.parametrize("has_neighbourhood_features", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"covariance": "pooled"}, {"model": "student"}, {"model": "mixture"}],
)
def test_outlier_test_by_cost_bounds_equals_the_mahalanobis_test(
    rng, options, has_neighbourhood_features
):
    scene = SyntheticScene(100, n_classes=4, parcel_size=25, noise_sigma=200)
    tile, n_pixels = Tile(scene.generate_pixels()), 100**2
    signatures = fit_signatures(scene, tile, has_neighbourhood_features, **options)
    thresholds = OutlierThresholds(
        signatures.model, np.empty((6, 0)), np.empty(0, int), np.empty(0)
    )
    thresholds.max_squared_distances = np.array([3.0, 6, 9, 12])
    scorer = DateCostEvaluator(signatures, thresholds)
    scores = scorer.score_tile(tile, 1, ignored_mask=rng.random(n_pixels) < 0.1)
    labels = np.where(
        rng.random(n_pixels) < 0.8, scores.log_ratios.argmax(axis=0), rng.integers(4, size=n_pixels)
    )
    pixel_indices = np.arange(0, n_pixels, 2)
    expected = thresholds.detect_outliers(scores.pixels[:, pixel_indices], labels[pixel_indices])
    assert 0.2 < expected.mean() < 0.8
    assert np.array_equal(scorer.detect_outliers(scores, pixel_indices, labels), expected)
