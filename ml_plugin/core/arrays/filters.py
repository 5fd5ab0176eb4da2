"""Local means by normalised convolution with dilated binomial kernels.

Nodata pixels, and pixels outside the array, have zero weight.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np


def compute_local_means(
    planes: np.ndarray, valid_mask: np.ndarray | None, dilations: Sequence[int]
) -> np.ndarray:
    """Return float32 binomial local means of `planes` (n_planes, ..., n_rows, n_columns).

    Each of `dilations` is one pass of the separable kernel [1, 2, 1], with its taps that many
    pixels apart, so the filter radius is `sum(dilations)`. Only pixels in `valid_mask`
    (..., n_rows, n_columns) contribute; None means all. A mean of no valid pixels is NaN.
    """
    (sums,) = iter_multiscale_sums(planes, valid_mask, [dilations])
    with np.errstate(all="ignore"):
        return sums[:-1] / sums[-1]


def iter_multiscale_sums(
    planes: np.ndarray, valid_mask: np.ndarray | None, scale_dilations: Sequence[Sequence[int]]
) -> Iterator[np.ndarray]:
    """Yield binomial-weighted local sums of `planes` (n_planes, ..., n_rows, n_columns) by scale.

    Each entry of `scale_dilations` lists the passes (see `compute_local_means`) to apply to the
    previous scale. The float32 result (n_planes + 1, ..., n_rows, n_columns) has the sums over
    `valid_mask`, and then the sum of the weights. The next scale overwrites it.
    """
    sums = np.empty((len(planes) + 1, *planes.shape[1:]), np.float32)
    with np.errstate(all="ignore"):
        sums[:-1] = planes
        sums[-1] = 1
    if valid_mask is not None:
        np.copyto(sums, 0, where=~valid_mask)
    n_rows, n_columns = planes.shape[-2:]
    for dilations in scale_dilations:
        with np.errstate(all="ignore"):
            for plane in sums:
                for dilation in dilations:
                    _convolve_binomial(plane.reshape(-1, n_columns, 1), dilation)  # horizontal
                    _convolve_binomial(plane.reshape(-1, n_rows, n_columns), dilation)  # vertical
        yield sums


def _convolve_binomial(lines: np.ndarray, dilation: int) -> None:
    """Convolve contiguous `lines` (n, length, stride) in place along axis 1, with zero padding.

    The kernel is [1, 2, 1], with its taps `dilation` elements apart.
    """
    if lines.shape[1] <= 2 * dilation:  # no pixel has both neighbours
        original = lines.copy()
        lines *= 2
        lines[:, :-dilation] += original[:, dilation:]
        lines[:, dilation:] += original[:, :-dilation]
        return
    # numpy is several times as fast on the flattened array. There the ends of each line would
    # read the adjacent line, so they are computed separately.
    head = lines[:, :dilation] + (lines[:, :dilation] + lines[:, dilation : 2 * dilation])
    tail = lines[:, -dilation:] + (lines[:, -2 * dilation : -dilation] + lines[:, -dilation:])
    flat_values = lines.reshape(-1)
    offset = dilation * lines.shape[2]
    # [1, 2, 1] is [1, 1] applied twice.
    pair_sums = flat_values[:-offset] + flat_values[offset:]
    np.add(pair_sums[:-offset], pair_sums[offset:], out=flat_values[offset:-offset])
    lines[:, :dilation] = head
    lines[:, -dilation:] = tail
