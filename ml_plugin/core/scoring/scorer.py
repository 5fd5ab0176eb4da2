"""The scorer interface, and mixed-precision classification by minimum cost.

A scorer maps pixels (n_bands, n_pixels) to costs (n_classes, n_pixels). Pixels are on the last
axis, so that numpy's inner loops are contiguous. For maximum likelihood, the cost is
-2 log(prior × likelihood), up to a constant.

`ArgminClassifier` returns the labels that float64 costs give, at nearly the speed of float32.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays.linalg import MAX_BLOCK_COLUMNS, BlockedMatmul, ScratchBuffers
from ..arrays.operations import split_into_chunks

_MAX_CHUNK_WORDS = 2**21  # of four bytes, in all scratch buffers, to fit in the CPU cache
_MAX_BLOCKS_PER_CHUNK = 48
FLOAT32_RELATIVE_MARGIN = 1e-6  # covers a few float32 roundings

# For each chunk, its slice of the pixels and its costs (n_classes, n_chunk_pixels).
CostChunks = Iterator[tuple[slice, np.ndarray]]


class RoundingErrorBound(NamedTuple):
    """A guarantee that a computed cost is within `relative × cost + absolute` of the true cost."""

    relative: float
    absolute: float

    def is_within(self, tolerance: RoundingErrorBound) -> bool:
        """Return whether neither term of this bound exceeds that of `tolerance`."""
        return self.relative <= tolerance.relative and self.absolute <= tolerance.absolute

    def get_ambiguity_threshold(self, cost_margin: float) -> tuple[float, float]:
        """Return (gain, offset) of the threshold `min_cost × gain + offset` on computed costs.

        A class above the threshold cannot have a true cost within `cost_margin` of the minimum.
        With relative error r and absolute error a, the true minimum is at most
        m = (min_cost + a) / (1 - r), so such a class has a computed cost of at most
        (m + cost_margin) × (1 + r) + a. The gain also covers the rounding of the threshold itself.
        """
        gain = (1 + self.relative) / (1 - self.relative) * (1 + FLOAT32_RELATIVE_MARGIN)
        return gain, self.absolute * (1 + gain) + cost_margin * gain


LABEL_TOLERANCE = RoundingErrorBound(0.02, 0.5)  # leaves very few labels ambiguous
POSTERIOR_TOLERANCE = RoundingErrorBound(1e-9, 1e-8)  # sufficient for outputs stored as float32
ZERO_ERROR_BOUND = RoundingErrorBound(0.0, 0.0)  # the float64 result, which counts as exact


class Scorer:
    """Base class of functions from pixels to costs, which run in chunks that fit the CPU cache.

    A subclass implements `score_chunk`, and sets `dtype` and `error_bound` if it is approximate.
    `words_per_pixel` is the scratch memory that it needs, in units of four bytes.
    """

    error_bound = ZERO_ERROR_BOUND
    dtype: type[np.floating] = np.float64

    def __init__(self, n_classes: int, words_per_pixel: int = 1) -> None:
        self.n_classes = n_classes
        n_blocks = _MAX_CHUNK_WORDS // words_per_pixel // MAX_BLOCK_COLUMNS
        self.chunk_size = MAX_BLOCK_COLUMNS * min(_MAX_BLOCKS_PER_CHUNK, max(1, n_blocks))
        self.scratch_buffers = ScratchBuffers()

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return the costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels).

        n_pixels is at most `chunk_size`. The next call may overwrite the result.
        """
        raise NotImplementedError

    def iter_cost_chunks(self, pixels: np.ndarray) -> CostChunks:
        """Yield the slice and the costs of each chunk of `pixels` (n_bands, n_pixels).

        The next chunk may overwrite the costs (n_classes, n_chunk_pixels).
        """
        for start in range(0, pixels.shape[1], self.chunk_size):
            chunk_slice = slice(start, start + self.chunk_size)
            with np.errstate(all="ignore"):
                costs = self.score_chunk(pixels[:, chunk_slice])
            yield chunk_slice, costs

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Return the costs (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        costs = np.empty((self.n_classes, pixels.shape[1]), self.dtype)
        for chunk_slice, chunk_costs in self.iter_cost_chunks(pixels):
            costs[:, chunk_slice] = chunk_costs
        return costs


class LinearScorer(Scorer):
    """A float64 scorer of the affine costs `weights @ (x - center) + offsets`.

    `weights` is (n_classes, n_bands), `offsets` is (n_classes,) and `center` is (n_bands,).
    """

    def __init__(self, weights: np.ndarray, offsets: np.ndarray, center: np.ndarray) -> None:
        n_classes, n_bands = weights.shape
        super().__init__(n_classes, words_per_pixel=2 * (n_classes + n_bands))
        self.center = center[:, None]
        self.matmul = BlockedMatmul(np.column_stack([offsets, weights]))

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return the affine costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels)."""
        n_bands, n_pixels = chunk.shape
        padded_width = self.matmul.get_padded_width(n_pixels)
        features = self.scratch_buffers("features", n_bands + 1, padded_width, self.dtype)
        features[0] = 1
        np.subtract(chunk, self.center, out=features[1:, :n_pixels])
        costs = self.scratch_buffers("costs", self.n_classes, padded_width, self.dtype)
        return self.matmul(features, costs)[:, :n_pixels]


def split_cost_chunks(costs: np.ndarray) -> CostChunks:
    """Iterate over `costs` (n_classes, n_pixels) in chunks, as `Scorer.iter_cost_chunks` does."""
    n_classes, n_pixels = costs.shape
    chunk_slices = split_into_chunks(n_pixels, n_classes)
    return ((chunk_slice, costs[:, chunk_slice]) for chunk_slice in chunk_slices)


def compute_posteriors(costs: np.ndarray, dtype: type[np.floating] = np.float32) -> np.ndarray:
    """Return posteriors (n_classes, ...) in `dtype`: the softmax of `-costs / 2` over axis 0."""
    with np.errstate(all="ignore"):
        posteriors = np.empty(costs.shape, dtype)
        np.subtract(costs.min(axis=0), costs, out=posteriors, casting="unsafe")
        posteriors *= 0.5
        # Clip the exponents to avoid subnormal numbers, which are slow. numpy compares with an
        # array faster than with a scalar.
        min_exponents = np.full(posteriors.shape[1:], np.log(np.finfo(dtype).tiny) / 2, dtype)
        np.maximum(posteriors, min_exponents, out=posteriors)
        np.exp(posteriors, out=posteriors)
        posteriors *= 1 / posteriors.sum(axis=0)
    return posteriors


def get_label_dtype(n_classes: int) -> type:
    """Return the unsigned type for `n_classes` labels and two more: unclassified and nodata."""
    return np.uint8 if n_classes + 1 <= np.iinfo(np.uint8).max else np.uint16


def find_argmin_labels(costs: np.ndarray) -> np.ndarray:
    """Return the argmin (...) over axis 0 of `costs` (n_classes, ...), ignoring NaN.

    This is faster than `np.argmin`, which is slow along the first axis.
    """
    return _find_first_true_labels(costs == np.fmin.reduce(costs, axis=0))


def find_argmax_labels(scores: np.ndarray) -> np.ndarray:
    """Return the argmax (...) over axis 0 of `scores` (n_classes, ...), faster than `np.argmax`."""
    return _find_first_true_labels(scores == scores.max(axis=0))


def _find_first_true_labels(class_mask: np.ndarray) -> np.ndarray:
    """Return the first index (...) on axis 0 at which `class_mask` (n_classes, ...) is true.

    If there is none, return the last label.
    """
    n_classes = len(class_mask)
    # The first true label has the largest reversed label, and numpy's `max` is fast on any axis.
    reversed_labels: np.ndarray = np.arange(n_classes - 1, -1, -1, dtype=get_label_dtype(n_classes))
    broadcast_shape = (n_classes,) + (1,) * (class_mask.ndim - 1)
    masked_labels = class_mask.view(np.uint8) * reversed_labels.reshape(broadcast_shape)
    return reversed_labels[0] - masked_labels.max(axis=0)


class ArgminClassifier:
    """A mixed-precision classifier that assigns each pixel to the class of minimum cost.

    `approximate_scorer` decides each pixel whose minimum cost is below all other costs by more
    than the rounding error bound. The few ambiguous pixels are scored again by `exact_scorer`. An
    exact tie goes to the lowest label.
    """

    def __init__(self, approximate_scorer: Scorer, exact_scorer: Scorer) -> None:
        self.approximate_scorer = approximate_scorer
        self._exact_scorer = exact_scorer
        self.n_classes = approximate_scorer.n_classes
        self.error_bound = approximate_scorer.error_bound
        self._label_dtype = get_label_dtype(self.n_classes)
        # Label k has the key n_classes + k. The keys of a pixel's candidate classes then have a sum
        # in [n_classes, 2 × n_classes) only if there is exactly one, so that a single reduction
        # gives both the label and whether it is ambiguous.
        keys = np.arange(self.n_classes, 2 * self.n_classes)
        self._class_keys = keys.astype(np.min_scalar_type(keys.sum()))[:, None]
        self._scratch_buffers = ScratchBuffers()

    def __call__(self, pixels: np.ndarray, min_costs: np.ndarray | None = None) -> np.ndarray:
        """Return the labels (n_pixels,) of `pixels` (n_bands, n_pixels).

        If `min_costs` (n_pixels,) is set, the approximate minimum costs are written to it.
        """
        if self.error_bound == ZERO_ERROR_BOUND:
            return self._predict_in_one_pass(pixels, min_costs)
        labels, ambiguous_indices = self.predict_with_ambiguity(pixels, 0, min_costs)
        exact_costs = self._exact_scorer(pixels[:, ambiguous_indices])
        labels[ambiguous_indices] = find_argmin_labels(exact_costs)
        return labels

    def predict_with_ambiguity(
        self, pixels: np.ndarray, cost_margin: float, min_costs: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return labels (n_pixels,) of `pixels` (n_bands, n_pixels), and the ambiguous indices.

        A pixel is ambiguous if a second class may have a true cost within `cost_margin` of the
        minimum, or if a cost is NaN. Its label is then undefined. If `min_costs` (n_pixels,) is
        set, the approximate minimum costs are written to it.
        """
        labels = self._sum_candidate_keys(pixels, cost_margin, min_costs)
        # The type is unsigned, so a pixel without candidates wraps around and is also ambiguous.
        labels -= self._class_keys[0, 0]
        ambiguous_indices = np.flatnonzero(labels >= self.n_classes)
        return labels.astype(self._label_dtype, copy=False), ambiguous_indices

    def _predict_in_one_pass(self, pixels: np.ndarray, min_costs: np.ndarray | None) -> np.ndarray:
        """Return labels (n_pixels,) of `pixels` (n_bands, n_pixels), if the error bound is zero."""
        labels: np.ndarray = np.empty(pixels.shape[1], self._label_dtype)
        for chunk_slice, costs in self.approximate_scorer.iter_cost_chunks(pixels):
            labels[chunk_slice] = find_argmin_labels(costs)
            if min_costs is not None:
                min_costs[chunk_slice] = costs.min(axis=0)
        return labels

    def _sum_candidate_keys(
        self, pixels: np.ndarray, cost_margin: float, min_costs: np.ndarray | None
    ) -> np.ndarray:
        """Return the sum (n_pixels,) of the candidates' keys for `pixels` (n_bands, n_pixels).

        A candidate is a class whose true cost may be within `cost_margin` of the minimum.
        """
        key_sums = np.empty(pixels.shape[1], self._class_keys.dtype)
        has_byte_keys = self._class_keys.dtype == np.uint8
        gain, offset = self.error_bound.get_ambiguity_threshold(cost_margin)
        with np.errstate(all="ignore"):
            for chunk_slice, costs in self.approximate_scorer.iter_cost_chunks(pixels):
                thresholds = costs.min(axis=0)
                if min_costs is not None:
                    min_costs[chunk_slice] = thresholds
                # Exact costs need no gain, which would lower the threshold where they are negative.
                if self.error_bound != ZERO_ERROR_BOUND:
                    thresholds *= gain
                thresholds += offset
                candidate_mask = self._scratch_buffers(
                    "candidate_mask", len(costs), len(thresholds), np.uint8
                )
                np.less_equal(costs, thresholds, out=candidate_mask.view(bool))
                keys = np.multiply(
                    candidate_mask, self._class_keys, out=candidate_mask if has_byte_keys else None
                )
                np.add.reduce(keys, axis=0, dtype=keys.dtype, out=key_sums[chunk_slice])
        return key_sums
