"""Labelled training pixels, grouped into regions of interest (ROIs)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays.operations import group_indices, subsample_evenly
from .moments import ClassMoments

# Prevents division by zero when a band is constant within classes.
_MIN_RESIDUAL_SCALE = 1e-300
# Band combinations with a smaller fraction of the largest variance are ignored.
_RANK_TOLERANCE = 1e-10
_MIN_DUPLICATE_CORRELATION = 1 - 1e-12
# Two bands with at most this many distinct values can be collinear by chance.
_MAX_CHANCE_COLLINEAR_VALUES = 10
# Distinct values are counted in this many leading pixels.
_MAX_INSPECTED_PIXELS = 10_000
# The fields of `TrainingSamples` whose last axis has one entry per pixel.
_PER_PIXEL_FIELDS = ("pixels", "labels", "roi_indices", "pixel_coordinates", "subclass_labels")


@dataclass(frozen=True, eq=False)
class TrainingSamples:
    """Training pixels with their classes and their ROIs.

    Attributes
    ----------
    pixels : ndarray (n_bands, n_pixels)
        The pixel values. For a large training set they are a random subsample.
    labels, roi_indices : ndarray (n_pixels,)
        The index of each pixel's class, and of its ROI.
    class_names, band_names : sequence of str
        The names that messages use.
    full_moments : ClassMoments, optional
        The moments of the training set before subsampling.
    pixel_coordinates : ndarray (2, n_pixels), optional
        The row and the column of each pixel.
    subclass_labels : ndarray (n_pixels,), optional
        The index of each pixel's sub-class.
    """

    pixels: np.ndarray
    labels: np.ndarray
    roi_indices: np.ndarray
    class_names: Sequence[str]
    band_names: Sequence[str]
    full_moments: ClassMoments | None = None
    pixel_coordinates: np.ndarray | None = None
    subclass_labels: np.ndarray | None = None

    @property
    def n_classes(self) -> int:
        return len(self.class_names)

    @cached_property
    def moments(self) -> ClassMoments:
        """The class moments: `full_moments` if they are known, and otherwise those of `pixels`."""
        return self.full_moments or ClassMoments.from_pixels(
            self.pixels, self.labels, self.n_classes
        )

    @cached_property
    def class_pixels(self) -> list[np.ndarray]:
        """The pixels (n_bands, n_class_pixels) of each class."""
        return [self.pixels.take(indices, axis=1) for _, indices in group_indices(self.labels)]

    @cached_property
    def effective_sample_ratio(self) -> np.ndarray:
        """The effective sample size per pixel (n_classes,) for a covariance: 1 / design effect.

        Pixels of one ROI are correlated. With m pixels per ROI and the intraclass correlation rho,
        the design effect for a variance is 1 + (m - 1) rho².
        """
        _, first_pixel_indices, dense_roi_indices, roi_sizes = np.unique(
            self.roi_indices, return_index=True, return_inverse=True, return_counts=True
        )
        # The correlation is undefined if every ROI is a single pixel, or an entire class.
        if len(roi_sizes) in (len(self.roi_indices), self.n_classes):
            return np.ones(self.n_classes)
        correlation = self._estimate_intraclass_correlation(dense_roi_indices, roi_sizes)
        roi_labels = self.labels[first_pixel_indices]
        # The mean, over the pixels of a class, of the size of each pixel's ROI.
        mean_roi_sizes = np.bincount(roi_labels, roi_sizes**2) / np.bincount(roi_labels, roi_sizes)
        return 1 / (1 + (mean_roi_sizes - 1) * correlation**2)

    def _estimate_intraclass_correlation(
        self, roi_indices: np.ndarray, roi_sizes: np.ndarray
    ) -> float:
        """Return 1 - within-ROI variance / within-class variance, averaged over whitened bands.

        `roi_indices` (n_pixels,) index the pixel counts `roi_sizes` (n_rois,).
        """
        n_bands, n_pixels = self.pixels.shape
        residuals = self.pixels - self.moments.means[self.labels].T
        residuals /= np.maximum(abs(residuals).max(axis=1, keepdims=True), _MIN_RESIDUAL_SCALE)
        roi_sums = np.array([np.bincount(roi_indices, band) for band in residuals])
        inverse_scatter = np.linalg.pinv(residuals @ residuals.T, _RANK_TOLERANCE, hermitian=True)
        between_roi_fraction = np.sum(roi_sums * (inverse_scatter @ roi_sums) / roi_sizes) / n_bands
        variance_ratio = (
            (1 - between_roi_fraction) * (n_pixels - self.n_classes) / (n_pixels - len(roi_sizes))
        )
        return max(0, 1 - variance_ratio)

    def select_pixels(self, selection: np.ndarray) -> TrainingSamples:
        """Return the pixels in `selection`, a mask or indices, which must include every class."""
        arrays = {name: getattr(self, name) for name in _PER_PIXEL_FIELDS}
        selected_arrays = {
            name: array[..., selection] for name, array in arrays.items() if array is not None
        }
        return replace(self, full_moments=None, **selected_arrays)

    def subsample_per_class(self, max_class_pixels: int) -> TrainingSamples:
        """Return at most `max_class_pixels` evenly spaced pixels of each class."""
        selected_indices = [
            subsample_evenly(indices, max_class_pixels) for _, indices in group_indices(self.labels)
        ]
        return self.select_pixels(np.sort(np.concatenate(selected_indices)))

    def select_bands(self, band_indices: np.ndarray) -> TrainingSamples:
        """Return the samples in only the bands at `band_indices` (n_selected,)."""
        moments = self.moments.select_classes_and_bands(np.arange(self.n_classes), band_indices)
        band_names = [self.band_names[band_index] for band_index in band_indices]
        return replace(
            self, pixels=self.pixels[band_indices], band_names=band_names, full_moments=moments
        )

    def group_classes(
        self, group_labels: np.ndarray, group_names: Sequence[str]
    ) -> TrainingSamples:
        """Return the samples with groups as their classes, and these classes as sub-classes.

        `group_labels` (n_classes,) holds each class's index into `group_names`.
        """
        return replace(
            self,
            labels=group_labels[self.labels],
            class_names=group_names,
            full_moments=self.moments.group_classes(group_labels),
            subclass_labels=self.labels,
        )

    def find_redundant_bands(self) -> dict[int, str]:
        """Return the reason, by band index, for each band that is constant or a duplicate.

        A duplicate is collinear with a preceding band over all the training pixels.
        """
        covariance = self.moments.total_covariance
        standard_deviations = np.sqrt(np.diag(covariance))
        reasons = {int(index): "is constant" for index in np.flatnonzero(standard_deviations == 0)}
        collinear_mask = abs(covariance) > _MIN_DUPLICATE_CORRELATION * np.outer(
            standard_deviations, standard_deviations
        )
        for band_index, original_index in np.argwhere(np.tril(collinear_mask, -1)):
            band = self.pixels[band_index]
            n_distinct_values = len(np.unique(band[:_MAX_INSPECTED_PIXELS]))
            has_many_values = n_distinct_values > max(_MAX_CHANCE_COLLINEAR_VALUES, self.n_classes)
            if has_many_values or np.array_equal(band, self.pixels[original_index]):
                reasons.setdefault(int(band_index), f"duplicates {self.band_names[original_index]}")
        return reasons
