"""A derived band needs only a `BandSource` subclass."""

import numpy as np

from support import reference_classifier
from support.gdal_io import GEOTRANSFORM, read_class_codes, write_raster
from support.nodata_regions import NODATA_REGION, build_pixels_with_nodata

import maxlik
from maxlik.ml_plugin.io.raster.band_sources import BandData, BandSource
from maxlik.ml_plugin.io.raster.dataset import RasterFile


class RatioBand(BandSource):
    name, dtype = "ratio", np.dtype(float)

    def __init__(self, dividend, divisor):
        self.dividend, self.divisor = dividend, divisor
        self.files = [*dividend.files, *divisor.files]

    def read_band(self, context):
        dividend, divisor = context.read_source(self.dividend), context.read_source(self.divisor)
        return BandData(dividend.values / divisor.values, divisor.nodata_mask)


def test_derived_band_is_stacked_with_file_bands_and_no_band_is_read_twice(scene, monkeypatch):
    file_image = maxlik.Image(scene.image)
    coarse_pixels = build_pixels_with_nodata(scene, "f4", -1)[2, ::2, ::2].copy()
    transform = (GEOTRANSFORM[0], 60, 0, GEOTRANSFORM[3], 0, -60)
    (divisor,) = maxlik.Image(
        write_raster("c.tif", coarse_pixels, nodata=-1, transform=transform)
    ).bands
    image = maxlik.Image([*file_image.bands[:2], RatioBand(file_image.bands[0], divisor)])
    maxlik.train(image, scene.rois, "code", "s.json", covariance="per_class")
    maxlik.classify(image, "s.json", "m.tif", tile_size=32)

    divisors = coarse_pixels.repeat(2, 0).repeat(2, 1)
    pixels = np.array([*scene.pixels[:2], scene.pixels[0] / divisors])
    expected = np.where(
        divisors < 0,
        -1,
        reference_classifier.predict_codes(
            pixels, *reference_classifier.read_signature_arrays("s.json")
        ),
    )
    assert np.array_equal(read_class_codes("m.tif"), expected)
    assert (expected[NODATA_REGION] < 0).mean() > 0.8

    band_counts, original_read = [], RasterFile.read

    def record_read(file, window, bands, *cache_arguments):
        band_counts.append(len(bands))
        return original_read(file, window, bands, *cache_arguments)

    monkeypatch.setattr(RasterFile, "read", record_read)
    image.read_tile(image.grid.full_window)
    assert band_counts == [2, 1]
