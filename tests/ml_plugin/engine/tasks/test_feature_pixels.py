"""Reading of the pixels under overlapping features and under nodata."""

import numpy as np
import pytest

from support.gdal_io import write_raster

from maxlik.ml_plugin.engine.tasks.feature_pixels import find_max_nodata_bands, read_feature_pixels
from maxlik.ml_plugin.io.geo.run_length_mask import RunLengthMask
from maxlik.ml_plugin.io.image.image import Image

# Four features in row 0. Feature 1 overlaps features 0 and 2, and feature 3 is on nodata.
RUNS = RunLengthMask(
    rows=np.zeros(4, int),
    starts=np.array([0, 1, 3, 6]),
    stops=np.array([2, 4, 5, 7]),
    feature_indices=np.arange(4),
)
FEATURE_LABELS = np.array([0, 0, 1, 1])


@pytest.fixture
def image():
    """Return an image of two bands whose values are column + 10, with nodata in the second."""
    pixels = np.tile(np.arange(10, 18, dtype="i2"), (2, 2, 1))
    pixels[1, 0, 6] = -1
    return Image(write_raster("image.tif", pixels, nodata=-1))


def test_read_feature_pixels_drops_duplicate_conflicting_and_nodata_pixels(image):
    pixels, flat_indices, feature_indices, status = read_feature_pixels(image, RUNS, FEATURE_LABELS)
    assert flat_indices.tolist() == [0, 1, 2, 4]
    assert feature_indices.tolist() == [0, 0, 1, 2]
    assert pixels.tolist() == 2 * [[10, 11, 12, 14]]
    assert status.valid_feature_indices.tolist() == [0, 1, 2]
    assert status.conflicting_feature_indices.tolist() == [1, 2]
    assert status.n_conflicting_pixels == 1


def test_read_feature_pixels_without_deduplication_repeats_shared_pixels(image):
    feature_pixels = read_feature_pixels(image, RUNS, FEATURE_LABELS, deduplicate=False)
    assert feature_pixels.flat_indices.tolist() == [0, 1, 1, 2, 3, 3, 4]
    assert feature_pixels.feature_status.n_conflicting_pixels == 0


def test_find_max_nodata_bands_counts_only_the_pixels_under_the_runs(image):
    assert find_max_nodata_bands(image, RUNS) == [1]
    assert find_max_nodata_bands(image, RUNS.select_runs(np.arange(3))) == []
