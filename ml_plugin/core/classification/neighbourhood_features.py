"""Neighbourhood features: a context model on multi-scale local means.

At each scale, a pixel is either in the interior of a class, where its features and their local
means follow one joint Gaussian, or at an edge, where the local means are independent of its class.
Each class's logit rises with the posterior of its interior hypothesis. The adjustment is bounded,
so a narrow object with a distinct spectrum, such as a road or a river, keeps its class.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays.filters import iter_multiscale_sums
from ..arrays.frozen import FrozenMixin
from ..arrays.linalg import compute_whitening, multiply_blocked
from ..arrays.operations import take_columns
from ..arrays.tile import Tile, gather_pixels, intersect_masks
from ..models.gaussian import GaussianModel
from ..scoring.scorer import LABEL_TOLERANCE, LinearScorer, Scorer, compute_posteriors

# The dilations of the 1:2:1 filter passes that each scale adds to the previous one. The cumulative
# kernels have σ = 1 and 3.3 pixels.
SCALE_DILATIONS = ((1, 1), (2, 4))
LOCAL_MEAN_HALO_PIXELS = sum(map(sum, SCALE_DILATIONS))
_POSTERIOR_OFFSET = 0.2  # added to each interior posterior; limits a scale's odds ratio to 6
_MAX_LOGIT_ADJUSTMENT = len(SCALE_DILATIONS) * np.log(1 + 1 / _POSTERIOR_OFFSET)


def compute_max_cost_reduction(context_weight: float) -> float:
    """Return the largest amount by which `adjust_costs` lowers a cost at `context_weight`."""
    return float(2 * context_weight * _MAX_LOGIT_ADJUSTMENT)


class LocalMeanModel(FrozenMixin):
    """The interior and edge hypotheses of each class at one scale.

    `interior_model` has 2 * n_features bands: a pixel's features, and then their local means.
    `temperature` divides its log-likelihoods (temperature scaling).
    """

    def __init__(self, interior_model: GaussianModel, temperature: float) -> None:
        self.interior_model = interior_model
        self.temperature = temperature

    @cached_property
    def _center(self) -> np.ndarray:
        """The mean (2 * n_features,) of the class means."""
        return self.interior_model.means.mean(axis=0).astype(np.float32)

    @cached_property
    def _whitening_matrix(self) -> np.ndarray:
        """The matrix (2 * n_features, 2 * n_features) that whitens the mean class covariance.

        Features correlate so strongly with their local means that, without whitening, float32
        scoring would need the slower kernel.
        """
        mean_covariance = self.interior_model.covariances.mean(axis=0)
        return compute_whitening(mean_covariance, single_threaded=True).whitening_matrices

    @cached_property
    def _hypothesis_scorer(self) -> Scorer:
        """The scorer of whitened features: n_classes interior rows, then n_classes edge rows."""
        interior_model, whitening_matrix = self.interior_model, self._whitening_matrix
        edge_model = _build_edge_model(interior_model)
        means = np.vstack([interior_model.means, edge_model.means])
        covariances = np.concatenate([interior_model.covariances, edge_model.covariances])
        model = GaussianModel(
            (means - self._center) @ whitening_matrix.T,
            whitening_matrix @ covariances @ whitening_matrix.T,
        )
        return model.build_discriminant_scorer(model.uniform_log_priors, LABEL_TOLERANCE)

    def compute_logit_adjustments(self, features: np.ndarray) -> np.ndarray:
        """Return logit adjustments (n_classes, n_pixels) for `features` (2 * n_features, n_pixels).

        Each is log(1 + P / `_POSTERIOR_OFFSET`), where P is the class's interior posterior.
        """
        n_classes = self.interior_model.n_classes
        adjustments = np.empty((n_classes, features.shape[1]), np.float32)
        with np.errstate(all="ignore"):
            whitened = multiply_blocked(self._whitening_matrix, features - self._center[:, None])
            for chunk, costs in self._hypothesis_scorer.iter_cost_chunks(whitened):
                costs *= 1 / self.temperature
                odds_ratios = compute_posteriors(costs)[:n_classes]
                odds_ratios *= 1 / _POSTERIOR_OFFSET
                odds_ratios += 1  # log1p takes six times as long without AVX-512
                np.log(odds_ratios, out=adjustments[:, chunk])
        adjustments[:, np.isnan(adjustments[0])] = 0  # pixels whose costs overflow
        return adjustments


def _build_edge_model(interior_model: GaussianModel) -> GaussianModel:
    """Return the edge hypothesis of each class of `interior_model`.

    A pixel's features keep their class's marginal distribution. The local means are independent of
    them, and have the mean and total covariance of all classes.
    """
    n_features = interior_model.n_bands // 2
    pixel_slice, local_slice = slice(n_features), slice(n_features, None)
    means, covariances = interior_model.means, interior_model.covariances
    within_covariance = covariances[:, local_slice, local_slice].mean(axis=0)
    between_covariance = np.cov(means[:, local_slice].T, bias=True)
    edge_means, edge_covariances = means.copy(), np.zeros_like(covariances)
    edge_means[:, local_slice] = means[:, local_slice].mean(axis=0)
    edge_covariances[:, pixel_slice, pixel_slice] = covariances[:, pixel_slice, pixel_slice]
    edge_covariances[:, local_slice, local_slice] = within_covariance + between_covariance
    return GaussianModel(edge_means, edge_covariances)


class NeighbourhoodFeatures(FrozenMixin):
    """The context model, with one of `scale_models` for each entry of `SCALE_DILATIONS`.

    `projection` (n_features, n_bands) reduces the bands. If it is None, they are the features.
    """

    def __init__(
        self, projection: np.ndarray | None, scale_models: Sequence[LocalMeanModel]
    ) -> None:
        self.projection = projection
        self.scale_models = tuple(scale_models)

    def adjust_costs(self, costs: np.ndarray, tile: Tile, context_weight: float) -> None:
        """Lower `costs` (n_classes, n_pixels) of the valid pixels of `tile`, in place.

        The logit adjustments are multiplied by `context_weight`. A pixel is skipped if its margin
        exceeds any possible adjustment, or if it lacks a band and so has no local means.
        """
        cost_margin = costs.dtype.type(compute_max_cost_reduction(context_weight))
        candidate_mask = costs < costs.min(axis=0) + cost_margin
        ambiguous_mask = np.add.reduce(candidate_mask.view(np.uint8), dtype=np.uint16) > 1
        complete_mask = build_complete_pixel_mask(tile)
        if tile.band_valid_mask is not None and complete_mask is not None:
            ambiguous_mask &= gather_pixels(complete_mask[None], tile.valid_mask)[0]
        ambiguous_indices = np.flatnonzero(ambiguous_mask)
        if not len(ambiguous_indices):
            return
        flat_indices = ambiguous_indices
        if tile.valid_mask is not None:
            flat_indices = np.flatnonzero(tile.valid_mask)[ambiguous_indices]
        cost_reductions = self._sum_logit_adjustments(
            project_bands(tile, self.projection), complete_mask, flat_indices
        )
        cost_reductions *= 2 * context_weight
        # numpy indexes a single row much faster than a 2-D array.
        for class_costs, class_reductions in zip(costs, cost_reductions):
            class_costs[ambiguous_indices] -= class_reductions

    def _sum_logit_adjustments(
        self, feature_planes: np.ndarray, valid_mask: np.ndarray | None, flat_indices: np.ndarray
    ) -> np.ndarray:
        """Return the logit adjustments (n_classes, n_pixels) at `flat_indices`, summed over scales.

        `feature_planes` is (n_features, n_rows, n_columns). Local means are over `valid_mask`.
        """
        n_features, n_pixels = len(feature_planes), len(flat_indices)
        n_classes = self.scale_models[0].interior_model.n_classes
        features = np.empty((2 * n_features, n_pixels), np.float32)
        adjustments = np.zeros((n_classes, n_pixels), np.float32)
        with np.errstate(all="ignore"):
            flat_planes = feature_planes.reshape(n_features, -1)
            features[:n_features] = take_columns(flat_planes, flat_indices)
            sums_by_scale = iter_multiscale_sums(feature_planes, valid_mask, SCALE_DILATIONS)
            for scale_model, sum_planes in zip(self.scale_models, sums_by_scale):
                # The last row is the sum of the weights.
                sums = take_columns(sum_planes.reshape(n_features + 1, -1), flat_indices)
                np.divide(sums[:-1], sums[-1], out=features[n_features:])
                adjustments += scale_model.compute_logit_adjustments(features)
        return adjustments

    def select_classes(self, labels: np.ndarray) -> NeighbourhoodFeatures:
        """Return the context model of only the class `labels` (n_selected,)."""
        scale_models = []
        for scale_model in self.scale_models:
            model = scale_model.interior_model
            selected_model = GaussianModel(model.means[labels], model.covariances[labels])
            scale_models.append(LocalMeanModel(selected_model, scale_model.temperature))
        return NeighbourhoodFeatures(self.projection, scale_models)


def build_complete_pixel_mask(tile: Tile) -> np.ndarray | None:
    """Return where `tile` is valid in all bands (n_rows, n_columns), or None for everywhere."""
    return intersect_masks(
        tile.valid_mask,
        None if tile.band_valid_mask is None else np.logical_and.reduce(tile.band_valid_mask),
    )


def project_bands(tile: Tile, projection: np.ndarray | None) -> np.ndarray:
    """Return the bands of `tile` times `projection` (n_features, n_bands), unless that is None.

    The result is (n_features, n_rows, n_columns), and is undefined at nodata pixels.
    """
    if projection is None:
        return tile.data
    n_bands = len(tile.data)
    linear_map = LinearScorer(projection, np.zeros(len(projection)), np.zeros(n_bands))
    return linear_map(tile.data.reshape(n_bands, -1)).reshape(-1, *tile.shape)


def extract_neighbourhood_features(tile: Tile, pixel_coordinates: np.ndarray) -> np.ndarray:
    """Return the values and local means (n_scales, 2 * n_bands, n_pixels) of a few pixels.

    `pixel_coordinates` (2, n_pixels) are their rows and columns in `tile`. The means are normalised
    convolutions, which give no weight to nodata or to pixels outside the tile.
    """
    height, width = tile.shape
    complete_mask = build_complete_pixel_mask(tile)
    offsets = np.arange(-LOCAL_MEAN_HALO_PIXELS, LOCAL_MEAN_HALO_PIXELS + 1)
    rows = pixel_coordinates[0, :, None, None] + offsets[:, None]
    columns = pixel_coordinates[1, :, None, None] + offsets
    inside_mask = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    # The flat indices and validity of each pixel's window: (n_pixels, window_size).
    window_indices = np.where(inside_mask, rows * width + columns, 0)
    window_indices = window_indices.reshape(pixel_coordinates.shape[1], -1)
    window_mask = inside_mask.reshape(window_indices.shape)
    if complete_mask is not None:
        window_mask = window_mask & complete_mask.take(window_indices)

    impulse = np.outer(offsets == 0, offsets == 0)[None]
    impulse_responses = [
        sums[0].flatten() for sums in iter_multiscale_sums(impulse, None, SCALE_DILATIONS)
    ]
    kernels = np.array(impulse_responses, float).T  # (window_size, n_scales)
    weighted_sums = np.array(
        [np.where(window_mask, band.take(window_indices), 0) @ kernels for band in tile.data]
    )
    means_by_scale = np.moveaxis(weighted_sums / (window_mask @ kernels), -1, 0)
    pixels = tile.data[:, pixel_coordinates[0], pixel_coordinates[1]]
    return np.array([np.vstack([pixels, local_means]) for local_means in means_by_scale])
