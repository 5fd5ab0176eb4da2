"""Fingerprints of training ROIs, which reveal their reuse as reference data.

A fingerprint is a hash of the bounding box of a path (a ring, line or point), in the CRS of the
image. Signatures and class maps store only the smallest fingerprints: a bottom-k MinHash sketch.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...common.feedback import Feedback
from ...core.arrays.operations import hash_indices
from ..geo.grid import Grid
from ..provenance import ROI_FINGERPRINTS_KEY
from .features import Features
from .geometry import VertexArrays
from .rasterize import extract_pixel_vertices

_MAX_STORED_FINGERPRINTS = 64
_FINGERPRINT_BITS = 48


def compute_fingerprints(paths: VertexArrays, grid: Grid) -> np.ndarray:
    """Return the sorted unique fingerprints (n_unique,) of `paths`, in pixels of `grid`.

    The bounds are rounded to float32, so that the rounding errors of reprojection do not matter.
    """
    hashes = np.zeros(len(paths.vertex_counts), np.uint64)
    if len(hashes):
        for coordinates in grid.pixel_to_map(paths.xy).T:
            for bounds in paths.compute_min_max(coordinates):
                hashes = hash_indices(hashes ^ bounds.astype(np.float32).view(np.uint32))
    return np.unique(hashes >> np.uint64(64 - _FINGERPRINT_BITS)).astype(np.int64)


def compute_roi_fingerprints(paths: VertexArrays, grid: Grid) -> tuple[int, ...]:
    """Return the sketch to store: the smallest fingerprints of the ROI `paths` on `grid`."""
    return tuple(compute_fingerprints(paths, grid)[:_MAX_STORED_FINGERPRINTS].tolist())


def estimate_training_overlap(
    features: Features, grid: Grid, training_fingerprints: Sequence[int], feedback: Feedback
) -> float:
    """Estimate the fraction of `features` that were training ROIs on `grid`.

    If the sketch `training_fingerprints` is full, the estimate uses only the features whose
    fingerprints are small enough to have been stored.
    """
    if not training_fingerprints:
        return 0
    fingerprints = compute_fingerprints(extract_pixel_vertices(features, grid, feedback), grid)
    if len(training_fingerprints) >= _MAX_STORED_FINGERPRINTS:
        fingerprints = fingerprints[fingerprints <= max(training_fingerprints)]
    return float(np.isin(fingerprints, training_fingerprints).mean()) if len(fingerprints) else 0


def encode_fingerprint_metadata(fingerprints: Sequence[int]) -> dict[str, str]:
    """Return the GDAL metadata that stores `fingerprints` in a class map."""
    return {ROI_FINGERPRINTS_KEY: " ".join(map(str, fingerprints))} if fingerprints else {}


def parse_fingerprint_metadata(metadata: Mapping[str, str]) -> list[int]:
    """Return the fingerprints in the GDAL `metadata` of a class map, skipping invalid tokens."""
    tokens = metadata.get(ROI_FINGERPRINTS_KEY, "").split()
    return [int(token) for token in tokens if token.isdigit()]
