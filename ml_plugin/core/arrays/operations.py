"""General array utilities, many of them faster equivalents of a numpy expression."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Union

import numpy as np

ArrayIndex = Union[np.ndarray, slice]  # integer indices, or a slice

_MAX_CHUNK_VALUES = 2**18  # so that a chunk fits in the CPU cache
# Parameters of a multiply-xorshift hash. The multipliers are odd and have pseudo-random bits, so
# that the hash depends on every bit of its input.
_HASH_SEED_MULTIPLIER = 0xD1B54A32D192ED03
_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_HASH_SHIFT_BITS = 30


def stable_argsort(values: np.ndarray) -> np.ndarray:
    """Return the indices (n,) that sort `values` (n,) in ascending order.

    The sort is stable, except for floats that are not all 16-bit integers. Labels and most images
    fit in 16 bits, for which numpy uses radix sort in linear time.
    """
    if values.itemsize > 2:
        for dtype in (np.uint16, np.int16):
            with np.errstate(invalid="ignore"):
                values_16_bit = values.astype(dtype)
            if np.array_equal(values_16_bit, values):
                return np.argsort(values_16_bit, kind="stable")
    return np.argsort(values, kind="quicksort" if values.dtype.kind == "f" else "stable")


def group_indices(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each distinct value of `labels` (n,), in ascending order, with its indices."""
    order = stable_argsort(labels)
    sorted_labels = labels[order]
    group_starts = np.flatnonzero(sorted_labels[1:] != sorted_labels[:-1]) + 1
    for member_indices in np.split(order, group_starts):
        if len(member_indices):
            yield int(labels[member_indices[0]]), member_indices


def take_columns(values: np.ndarray, index: ArrayIndex) -> np.ndarray:
    """Return `values[:, index]` for `values` (n_rows, n_columns), faster than fancy indexing.

    There is no bounds check: indices wrap, which is faster.
    """
    return values[:, index] if isinstance(index, slice) else values.take(index, 1, mode="wrap")


def subtract_center(out: np.ndarray, pixels: np.ndarray, center: np.ndarray) -> None:
    """Write `pixels` (n_bands, n_pixels) minus `center` (n_bands, 1) to `out`, rounding once."""
    # numpy subtracts several times as fast if the operands have the same type.
    if pixels.dtype != out.dtype and np.can_cast(pixels.dtype, out.dtype):
        out[:] = pixels
        pixels = out
    center = center.astype(np.result_type(pixels.dtype, out.dtype), copy=False)
    np.subtract(pixels, center, out=out, casting="unsafe")


def split_into_chunks(n_pixels: int, values_per_pixel: int) -> list[slice]:
    """Split `n_pixels` into near-equal slices that fit in the CPU cache at `values_per_pixel`."""
    n_chunks = math.ceil(n_pixels * values_per_pixel / _MAX_CHUNK_VALUES)
    return [
        slice(n_pixels * index // n_chunks, n_pixels * (index + 1) // n_chunks)
        for index in range(n_chunks)
    ]


def subsample_evenly(array: np.ndarray, max_size: int) -> np.ndarray:
    """Return at most `max_size` evenly spaced entries along the last axis of `array` (..., n)."""
    size = array.shape[-1]
    if size <= max_size:
        return array
    return array.take(np.arange(max_size, dtype=np.int64) * size // max_size, axis=-1)


def clip_in_place(values: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
    """Clip `values` (..., n) to [`minimum`, `maximum`] in place, and return them.

    NaN becomes `maximum`. Before numpy 2, `np.clip` is much slower.
    """
    bounds = np.empty(values.shape[-1], values.dtype)  # an array compares faster than a scalar
    bounds.fill(maximum)
    np.fmin(values, bounds, out=values)
    bounds.fill(minimum)
    np.fmax(values, bounds, out=values)
    return values


def count_exceeded_thresholds(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return how many of a few `thresholds` each of `values` (n,) exceeds. NaN exceeds all."""
    n_thresholds = len(thresholds)
    counts: np.ndarray = np.full(len(values), n_thresholds, np.min_scalar_type(n_thresholds))
    for threshold in thresholds.tolist():
        counts -= (values <= threshold).view(np.uint8)
    return counts


def hash_indices(flat_indices: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return a pseudo-random uint64 key for each of `flat_indices` (n,).

    A key depends only on the index and `seed`, so sampling by key does not depend on the tiling.
    """
    keys = flat_indices.astype(np.uint64) + np.uint64((seed + 1) * _HASH_SEED_MULTIPLIER % 2**64)
    for multiplier in _HASH_MULTIPLIERS:
        keys *= np.uint64(multiplier)
        keys ^= keys >> np.uint64(_HASH_SHIFT_BITS)
    return keys


def run_length_encode(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the length, both (n_runs,), of each run in the flattened `values`."""
    flat_values = values.ravel()
    start_mask = np.ones(len(flat_values), bool)
    np.not_equal(flat_values[1:], flat_values[:-1], out=start_mask[1:])
    start_indices = np.flatnonzero(start_mask)
    return flat_values[start_indices], np.diff(start_indices, append=len(flat_values))


def recode_labels(labels: np.ndarray, lookup_table: np.ndarray) -> np.ndarray:
    """Return `lookup_table[labels]`, for a 1-D `lookup_table` and `labels` of any shape.

    If the entries up to the largest label are consecutive, a much faster addition is used.
    """
    used_entries = lookup_table[: int(labels.max(initial=0)) + 1].astype(np.int64)
    if (np.diff(used_entries) == 1).all():
        return np.add(labels, lookup_table[0], dtype=lookup_table.dtype, casting="unsafe")
    return lookup_table.take(labels, mode="clip")


def compute_mean_and_scatter(
    pixels: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean (n_bands,) and scatter matrix (n_bands, n_bands) of `pixels`.

    `pixels` is (n_bands, n_pixels), and `weights` is (n_pixels,) or None for unit weights. The data
    are first shifted by the first pixel, so that a constant band has exactly zero scatter.
    """
    origin = pixels[:, 0].astype(float)
    deviations = pixels - origin[:, None]
    if weights is None:
        mean_offset = deviations.mean(axis=1)
    else:
        mean_offset = np.einsum("bn,n->b", deviations, weights) / weights.sum()
    deviations -= mean_offset[:, None]
    if weights is not None:
        deviations *= np.sqrt(weights)
    return origin + mean_offset, deviations @ deviations.T


def get_diagonals(matrices: np.ndarray) -> np.ndarray:
    """Return a view (..., n) of the diagonals of `matrices` (..., n, n)."""
    return np.einsum("...ii->...i", matrices)


def compute_weighted_quantiles(
    values: np.ndarray, weights: np.ndarray, probabilities: Sequence[float]
) -> np.ndarray:
    """Return quantiles (..., n_probabilities) of `values` (..., n) with `weights` (n,).

    They are the inverse of the weighted empirical CDF at `probabilities`, without interpolation.
    """
    quantiles = np.empty((*values.shape[:-1], len(probabilities)))
    for index in np.ndindex(values.shape[:-1]):
        order = stable_argsort(values[index])
        cumulative_weights = np.cumsum(weights[order])
        target_weights = np.multiply(probabilities, cumulative_weights[-1])
        ranks = np.searchsorted(cumulative_weights, target_weights).clip(max=len(order) - 1)
        quantiles[index] = values[index][order[ranks]]
    return quantiles
