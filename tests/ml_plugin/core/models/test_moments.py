import numpy as np
import pytest

from maxlik.ml_plugin.core.models.moments import ClassMoments


def test_direct_and_merged_moments_equal_numpy(rng):
    labels = np.repeat([0, 1, 0], [5, 20, 9])
    pixels = rng.normal(1000 + 3 * labels, 1, (3, 34))
    tile_moments = (
        ClassMoments.from_pixels(pixels[:, tile_slice], labels[tile_slice], 2)
        for tile_slice in (slice(12), slice(12, 34))
    )
    pixels_a, pixels_b = pixels[:, labels == 0], pixels[:, labels == 1]
    for moments in (
        ClassMoments.from_pixels(pixels, labels, 2),
        ClassMoments.merge_with(*tile_moments),
    ):
        assert moments.counts.tolist() == [14, 20]
        np.testing.assert_allclose(moments.means, [pixels_a.mean(axis=1), pixels_b.mean(axis=1)])
        np.testing.assert_allclose(moments.covariances, [np.cov(pixels_a), np.cov(pixels_b)])
        np.testing.assert_allclose(
            moments.pooled_covariance, (13 * np.cov(pixels_a) + 19 * np.cov(pixels_b)) / 32
        )
        np.testing.assert_allclose(moments.total_covariance, np.cov(pixels))


def test_weighted_moments_treat_weights_as_frequencies(rng):
    pixels, weights = rng.normal(size=(2, 6)), np.array([1, 4, 2, 1, 3, 9])
    moments = ClassMoments.from_weighted_pixels([(pixels, weights)])
    np.testing.assert_allclose(moments.covariances[0], np.cov(pixels, fweights=weights))


def test_grouped_moments_equal_those_of_the_groups_pixels(rng):
    labels, group_labels = rng.integers(0, 4, 300), np.array([1, 0, 1, 1])
    pixels = rng.normal(size=(3, 300)) + labels
    moments = ClassMoments.from_pixels(pixels, labels, 4).group_classes(group_labels)
    assert moments.covariances[1] == pytest.approx(np.cov(pixels[:, labels != 1]))
    assert moments.means[1] == pytest.approx(pixels[:, labels != 1].mean(axis=1))
