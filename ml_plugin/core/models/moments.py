"""The sufficient statistics of each class's pixels, which can be accumulated tile by tile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays.operations import compute_mean_and_scatter, group_indices


class ClassMoments(NamedTuple):
    """The pixel count, the mean and the scatter matrix of each class.

    A scatter matrix is the sum of the outer products of the pixels' deviations from their mean.
    """

    counts: np.ndarray  # (n_classes,)
    means: np.ndarray  # (n_classes, n_bands)
    scatter_matrices: np.ndarray  # (n_classes, n_bands, n_bands)

    @classmethod
    def from_pixels(cls, pixels: np.ndarray, labels: np.ndarray, n_classes: int) -> ClassMoments:
        """Return the moments of `pixels` (n_bands, n_pixels) for each of `n_classes` classes.

        `labels` (n_pixels,) holds the class indices. A class without pixels has zero moments.
        """
        n_bands = len(pixels)
        counts = np.zeros(n_classes)
        means = np.zeros((n_classes, n_bands))
        scatter_matrices = np.zeros((n_classes, n_bands, n_bands))
        for label, pixel_indices in group_indices(labels):
            counts[label] = len(pixel_indices)
            means[label], scatter_matrices[label] = compute_mean_and_scatter(
                pixels.take(pixel_indices, axis=1)
            )
        return cls(counts, means, scatter_matrices)

    @classmethod
    def from_weighted_pixels(cls, groups: Sequence[tuple[np.ndarray, np.ndarray]]) -> ClassMoments:
        """Return the weighted moments of `groups`, which has one entry per class.

        Each entry is a pair of pixels (n_bands, n_pixels) and frequency weights (n_pixels,).
        """
        means, scatter_matrices = zip(
            *(compute_mean_and_scatter(pixels, weights) for pixels, weights in groups)
        )
        counts = [weights.sum() for _, weights in groups]
        return cls(np.array(counts), np.array(means), np.array(scatter_matrices))

    def merge_with(self, moments: ClassMoments) -> ClassMoments:
        """Return the moments of the union of these pixels and those that `moments` summarises."""
        counts = self.counts + moments.counts
        added_fractions = moments.counts / np.maximum(counts, 1)
        mean_differences = moments.means - self.means
        outer_products = mean_differences[:, :, None] * mean_differences[:, None, :]
        between_scatter = outer_products * (self.counts * added_fractions)[:, None, None]
        means = self.means + mean_differences * added_fractions[:, None]
        return ClassMoments(
            counts, means, self.scatter_matrices + moments.scatter_matrices + between_scatter
        )

    def group_classes(self, group_labels: np.ndarray) -> ClassMoments:
        """Return the moments of class groups. `group_labels` (n_classes,) holds group indices."""
        class_index_groups = [class_indices for _, class_indices in group_indices(group_labels)]
        between_moments = ClassMoments.from_weighted_pixels(
            [(self.means[indices].T, self.counts[indices]) for indices in class_index_groups]
        )
        within_scatter = np.array(
            [self.scatter_matrices[indices].sum(axis=0) for indices in class_index_groups]
        )
        return between_moments._replace(
            scatter_matrices=between_moments.scatter_matrices + within_scatter
        )

    def select_classes_and_bands(
        self, class_indices: np.ndarray, band_indices: np.ndarray
    ) -> ClassMoments:
        """Return the moments of the classes at `class_indices` in the bands at `band_indices`."""
        return ClassMoments(
            self.counts[class_indices],
            self.means[np.ix_(class_indices, band_indices)],
            self.scatter_matrices[np.ix_(class_indices, band_indices, band_indices)],
        )

    @property
    def degrees_of_freedom(self) -> np.ndarray:
        """The degrees of freedom (n_classes,) of each scatter matrix: the pixel count minus 1."""
        return np.maximum(self.counts - 1, 0)

    @property
    def covariances(self) -> np.ndarray:
        """The sample covariances (n_classes, n_bands, n_bands), with the divisor n - 1."""
        return self.scatter_matrices / np.maximum(self.degrees_of_freedom, 1)[:, None, None]

    @property
    def pooled_covariance(self) -> np.ndarray:
        """The pooled within-class covariance (n_bands, n_bands)."""
        return self.scatter_matrices.sum(axis=0) / max(self.degrees_of_freedom.sum(), 1)

    @property
    def total_covariance(self) -> np.ndarray:
        """The covariance (n_bands, n_bands) of all pixels: within-class plus between-class."""
        _, between_scatter = compute_mean_and_scatter(self.means.T, self.counts)
        return (self.scatter_matrices.sum(axis=0) + between_scatter) / max(self.counts.sum() - 1, 1)
