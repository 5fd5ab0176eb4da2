"""Single-threaded linear algebra for tiles: blocked matrix multiplication and Cholesky whitening.

The tile engine runs its own threads, which BLAS and LAPACK threads would compete with.
"""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .operations import get_diagonals

# OpenBLAS starts threads for a matrix product with more scalar multiplications than this.
_MAX_SINGLE_THREADED_MULTIPLICATIONS = 2**18
# The size of one block of a product. Each column is a pixel.
MAX_BLOCK_ROWS = 48
MAX_BLOCK_COLUMNS = 1024
_MIN_BLOCK_COLUMNS = 16
_CACHE_LINE_BYTES = 64


class ScratchBuffers(threading.local):
    """Thread-local, reusable work arrays. A new array would cost a page fault every 4 kB."""

    def __call__(self, name: str, n_rows: int, n_columns: int, dtype: DTypeLike) -> np.ndarray:
        """Return a view (`n_rows`, `n_columns`) of the buffer `name`, with its previous contents.

        A buffer that is missing or too small is allocated, as zeros of type `dtype`.
        """
        buffer = self.__dict__.get(name)
        if buffer is None or buffer.shape[0] < n_rows or buffer.shape[1] < n_columns:
            buffer = self.__dict__[name] = _allocate_aligned_zeros(n_rows, n_columns, dtype)
        return buffer[:n_rows, :n_columns]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Pickle as an instance without buffers."""
        return ScratchBuffers, ()


def _allocate_aligned_zeros(n_rows: int, n_columns: int, dtype: DTypeLike) -> np.ndarray:
    """Return zeros (`n_rows`, at least `n_columns`) whose rows are aligned to cache lines.

    Each row is padded by one cache line, since a power-of-two stride causes cache conflict misses.
    """
    data_bytes = n_columns * np.dtype(dtype).itemsize
    row_bytes = _round_up(data_bytes, _CACHE_LINE_BYTES) + _CACHE_LINE_BYTES
    memory = np.zeros(n_rows * row_bytes + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + n_rows * row_bytes].view(dtype).reshape(n_rows, -1)


def _round_up(number: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `number`."""
    return (number + multiple - 1) // multiple * multiple


class BlockedMatmul:
    """Multiplication by fixed `weights` (n_rows, n_features), in blocks too small for BLAS threads.

    The block shape does not depend on the number of pixels, so every pixel passes through the same
    BLAS kernel in any tile. In float32, OpenBLAS's AVX2 kernel may still round a pixel differently
    according to its column in the block.
    """

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = np.ascontiguousarray(weights)
        n_rows, n_features = weights.shape
        self.block_rows = min(n_rows, MAX_BLOCK_ROWS)
        max_columns = _MAX_SINGLE_THREADED_MULTIPLICATIONS // (self.block_rows * n_features)
        max_columns = max(_MIN_BLOCK_COLUMNS, max_columns)
        power_of_two = 1 << (max_columns.bit_length() - 1)
        self.block_columns = min(MAX_BLOCK_COLUMNS, power_of_two)

    def get_padded_width(self, n_pixels: int) -> int:
        """Return `n_pixels` rounded up to a multiple of `block_columns`."""
        return _round_up(n_pixels, self.block_columns)

    def __call__(self, features: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write `weights @ features` to `out` (n_rows, padded_width), and return `out`.

        `features` is (n_features, padded_width); see `get_padded_width`.
        """
        for start_row in range(0, len(out), self.block_rows):
            rows = slice(start_row, start_row + self.block_rows)
            np.matmul(self.weights[rows], self._to_blocks(features), out=self._to_blocks(out[rows]))
        return out

    def _to_blocks(self, array: np.ndarray) -> np.ndarray:
        """Return a view (n_blocks, n, block_columns) of `array` (n, padded_width)."""
        return array.reshape(len(array), -1, self.block_columns).transpose(1, 0, 2)


def multiply_blocked(
    weights: np.ndarray, features: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """Return `weights` (n_rows, n_features) @ `features` (n_features, n_pixels), single-threaded.

    The result (n_rows, n_pixels) has the type of `features`, and is written to `out` if that is
    set. Unlike `BlockedMatmul`, this function pads the last block itself.
    """
    dtype = features.dtype
    matmul = BlockedMatmul(weights.astype(dtype))
    n_features, n_pixels = features.shape
    n_remaining = n_pixels % matmul.block_columns
    n_unpadded = n_pixels - n_remaining
    if out is None:
        out = np.empty((len(weights), n_pixels), dtype)
    matmul(features[:, :n_unpadded], out[:, :n_unpadded])
    if n_remaining:
        padded_block = np.zeros((n_features, matmul.block_columns), dtype)
        padded_block[:, :n_remaining] = features[:, n_unpadded:]
        product = matmul(padded_block, np.empty((len(weights), matmul.block_columns), dtype))
        out[:, n_unpadded:] = product[:, :n_remaining]
    return out


class CholeskyWhitening(NamedTuple):
    """The whitening transform of covariance matrices with Cholesky factorisation L Lᵀ.

    L⁻¹ (x - mean) has uncorrelated bands of unit variance, and its squared norm is the squared
    Mahalanobis distance of x.
    """

    whitening_matrices: np.ndarray  # L⁻¹: (..., n_bands, n_bands)
    # The diagonal of L: (..., n_bands). Each entry is a band's standard deviation conditional on
    # the preceding bands. Their product is the square root of the covariance's determinant.
    cholesky_diagonals: np.ndarray


def compute_whitening(
    covariances: np.ndarray, *, single_threaded: bool = False
) -> CholeskyWhitening:
    """Return the Cholesky whitening of `covariances` (..., n_bands, n_bands).

    LAPACK's inverse is the fastest, which suits iterative fitting. But it starts threads that then
    busy-wait and slow the scoring of tiles, so scorers set `single_threaded`.
    """
    factors = np.linalg.cholesky(covariances)
    inverses = _invert_lower_triangular(factors) if single_threaded else np.linalg.inv(factors)
    return CholeskyWhitening(inverses, get_diagonals(factors))


def _invert_lower_triangular(matrices: np.ndarray) -> np.ndarray:
    """Return the inverses of lower triangular `matrices` (..., n, n), by recursive block inversion.

    The inverse of [[A, 0], [B, C]] is [[A⁻¹, 0], [-C⁻¹ B A⁻¹, C⁻¹]].
    """
    half = matrices.shape[-1] // 2
    if not half:
        return 1 / matrices
    top_inverse = _invert_lower_triangular(matrices[..., :half, :half])
    bottom_inverse = _invert_lower_triangular(matrices[..., half:, half:])
    inverses = np.zeros_like(matrices)
    inverses[..., :half, :half] = top_inverse
    inverses[..., half:, half:] = bottom_inverse
    inverses[..., half:, :half] = -bottom_inverse @ matrices[..., half:, :half] @ top_inverse
    return inverses
