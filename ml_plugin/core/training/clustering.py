"""Unsupervised clustering: a Gaussian mixture on the principal components of unlabelled pixels."""

from __future__ import annotations

import numpy as np

from ...common.errors import TrainingError
from ...common.feedback import Feedback
from ..arrays.operations import compute_mean_and_scatter, group_indices
from ..models.mixture_em import fit_cluster_responsibilities

_MAX_PRINCIPAL_COMPONENTS = 8
_MIN_EXPLAINED_VARIANCE_RATIO = 1e-9  # of a principal component
_WINSORIZED_FRACTION = 0.001  # of each tail of a band, so that outliers do not form a cluster
_MIN_PIXELS_PER_CLUSTER = 10


def cluster_pixels(
    pixels: np.ndarray, n_clusters: int, seed: int, feedback: Feedback
) -> np.ndarray:
    """Return the cluster labels (n_pixels,) of `pixels` (n_bands, n_pixels).

    A Gaussian mixture of `n_clusters` components is fitted by EM, with the random `seed`, to the
    leading principal components of the standardised bands. Labels ascend with brightness from 0.
    Empty clusters get no label, so there can be fewer than `n_clusters`. `feedback` can cancel.
    """
    n_pixels = pixels.shape[1]
    if n_pixels < _MIN_PIXELS_PER_CLUSTER * n_clusters:
        raise TrainingError(
            f"There are only {n_pixels:,} valid pixels for {n_clusters} clusters, and each cluster "
            f"needs at least {_MIN_PIXELS_PER_CLUSTER}. Set CLASSES to fewer clusters."
        )
    standardized = _standardize_bands(pixels)
    _, scatter = compute_mean_and_scatter(standardized)
    eigenvalues, eigenvectors = np.linalg.eigh(scatter)
    nonzero_mask = eigenvalues > _MIN_EXPLAINED_VARIANCE_RATIO * eigenvalues.sum()
    principal_axes = eigenvectors.T[nonzero_mask][::-1][:_MAX_PRINCIPAL_COMPONENTS]
    component_scores = principal_axes @ standardized
    responsibilities = fit_cluster_responsibilities(component_scores, n_clusters, seed, feedback)
    labels = responsibilities.argmax(axis=0)

    indices_by_cluster = [member_indices for _, member_indices in group_indices(labels)]
    indices_by_cluster.sort(key=lambda member_indices: standardized[:, member_indices].mean())
    for brightness_rank, member_indices in enumerate(indices_by_cluster):
        labels[member_indices] = brightness_rank
    return labels


def _standardize_bands(pixels: np.ndarray) -> np.ndarray:
    """Return the z-scores (n_varying_bands, n_pixels) of winsorised `pixels` (n_bands, n_pixels).

    Bands that are constant after winsorising are dropped.
    """
    quantiles = [_WINSORIZED_FRACTION, 1 - _WINSORIZED_FRACTION]
    winsorized = pixels.clip(*np.quantile(pixels, quantiles, axis=1, keepdims=True))
    varying_bands = winsorized[np.ptp(winsorized, axis=1) > 0]
    if not len(varying_bands):
        raise TrainingError(
            "Nearly all pixels have the same value in every band, so there are no clusters. Check "
            "the image in INPUT."
        )
    means = varying_bands.mean(axis=1, keepdims=True)
    return (varying_bands - means) / varying_bands.std(axis=1, keepdims=True)
