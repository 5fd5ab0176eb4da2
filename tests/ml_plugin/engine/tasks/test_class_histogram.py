"""The class areas, excluded area and thumbnail of a class map."""

import numpy as np
import pytest

from support.gdal_io import write_raster

from maxlik import Image
from maxlik.ml_plugin.engine.executor import TileEngine
from maxlik.ml_plugin.engine.tasks.class_histogram import compute_class_histogram

PIXEL_HECTARES = 0.09


@pytest.mark.parametrize("dtype", ["u1", "i4"])
@pytest.mark.parametrize("has_report", [False, True])
def test_class_histogram_equals_a_count_of_the_codes(dtype, has_report):
    codes = np.array([3, 7, 200, 0], dtype)  # 0 is nodata
    labels = np.random.default_rng(0).integers(0, 4, (40, 50))
    image = Image(write_raster("map.tif", codes[labels], nodata=0))
    histogram = compute_class_histogram(image, TileEngine(tile_size=16), has_report)

    *expected_counts, nodata_count = np.bincount(labels.ravel())
    assert [entry.code for entry in histogram.legend_entries] == [3, 7, 200]
    assert histogram.class_areas.label_pixel_counts.tolist() == expected_counts
    if has_report:
        (excluded_area,) = histogram.excluded_areas.values()
        assert excluded_area == pytest.approx(PIXEL_HECTARES * nodata_count)
        assert np.array_equal(histogram.thumbnail.to_north_up_array()[0], labels)
    else:
        assert histogram.thumbnail is None
