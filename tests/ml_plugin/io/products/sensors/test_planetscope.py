"""PlanetScope products give the reflectance and the cloud masks that Planet specifies."""

import numpy as np
import pytest

from support.gdal_io import read_raster
from support.product_assertions import (
    assert_reflectance_equal,
    copy_product_directory,
    prepare_reflectance,
    write_raster_like,
)

DOVE_BANDS = ["blue", "green", "red", "nir"]
SUPERDOVE_BANDS = ["coastal", "blue", "green1", "green", "yellow", "red", "rededge1", "nir"]
# From the metadata XML of the real product.
RADIANCE_SCALES = [2.97431530176e-05, 3.13915048847e-05, 3.49723343247e-05, 5.25222956909e-05]


@pytest.mark.parametrize(
    ("asset", "band_names", "scales"),
    [
        ("AnalyticMS_SR", DOVE_BANDS, [1e-4] * 4),
        ("AnalyticMS", DOVE_BANDS, RADIANCE_SCALES),
        ("AnalyticMS_SR_8b_harmonized", SUPERDOVE_BANDS, [1e-4] * 8),
    ],
)
def test_planetscope_is_reflectance_masked_by_udm2(find_product_path, asset, band_names, scales):
    directory = copy_product_directory(find_product_path("planetscope"))
    mask_path = next(directory.glob("*udm2*"))
    clear_mask = read_raster(mask_path)[0] == 1
    bands = np.array(
        [np.full(clear_mask.shape, 900 + index, "u2") for index in range(len(band_names))]
    )
    write_raster_like(str(mask_path).replace("udm2", asset), bands, mask_path)
    expected = {name: band * scale for name, band, scale in zip(band_names, bands, scales)}
    actual = prepare_reflectance(next(directory.glob("*_metadata.json")))
    assert_reflectance_equal(actual, expected, clear_mask)
