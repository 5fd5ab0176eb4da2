"""Detection of a common gain or offset, on real scenes and through the tools."""

import numpy as np
import pytest

from support import real_datasets
from support.gdal_io import rasterize_with_gdal, read_raster, write_raster

import maxlik
from maxlik import Signatures
from maxlik.ml_plugin.common.errors import RadiometryError
from maxlik.ml_plugin.common.options import Method
from maxlik.ml_plugin.core.heuristics.gain_offset import detect_gain_offset

DATASET_BANDS = [
    (real_datasets.SENTINEL2, [1, 2, 3]),
    (real_datasets.SENTINEL2, [2, 3, 7]),
    (real_datasets.SENTINEL2, range(12)),
    (real_datasets.LANDSAT5, [0, 1, 2]),
    (real_datasets.CAROLINA, [0, 1, 2]),
    (real_datasets.CHIAPAS, range(6)),
]


@pytest.mark.parametrize(("dataset", "band_indices"), DATASET_BANDS)
def test_detect_gain_offset_recovers_only_applied_transforms_on_real_scenes(
    real_data_directory, dataset, band_indices
):
    pixels, valid_mask = dataset.read_bands()
    pixels = pixels[list(band_indices)]
    codes = rasterize_with_gdal(dataset.roi_path, dataset.image_paths[0], dataset.class_field)
    training_mask = valid_mask & (codes > 0)
    model = Signatures.fit(pixels[:, training_mask].T, codes[training_mask]).model
    rng, shift = np.random.default_rng(0), 0.7 * np.median(pixels[:, valid_mask])
    sample = rng.permutation(pixels[:, valid_mask].T)[:2000].T
    assert detect_gain_offset(model, sample) is None
    for gain, offset in ((1, shift), (1, -shift), (2, 0), (0.5, 0), (3.6, 7 * shift)):
        estimate = detect_gain_offset(model, gain * sample + offset)
        assert estimate.gain == pytest.approx(gain, rel=0.2)
        assert estimate.offset == pytest.approx(offset, rel=0.2, abs=shift / 5)
    for row, column in rng.integers(0, 190, (30, 2)):
        window = np.s_[row : row + 40, column : column + 40]
        assert detect_gain_offset(model, pixels[(..., *window)][:, valid_mask[window]]) is None


@pytest.mark.parametrize("partial_pixels", [False, True])
@pytest.mark.parametrize(
    ("gain", "offset", "message_pattern"),
    [
        (1, 1000, r"offset of about \+1,000 .*Sentinel-2"),
        (1, -600, "offset of about -600"),
        (2, 0, "gain of about 2 "),
    ],
)
def test_classify_error_names_the_gain_or_offset(
    scene, gain, offset, message_pattern, partial_pixels
):
    pixels = (scene.pixels * np.float32(gain) + offset).astype("f4")
    if partial_pixels:  # no pixel has every band
        pixels[0, ::2], pixels[1, 1::2] = np.nan, np.nan
    arguments = write_raster("image.tif", pixels), scene.signatures, "map.tif"
    with pytest.raises(RadiometryError, match=message_pattern):
        maxlik.classify(*arguments, partial_pixels=partial_pixels)
    maxlik.classify(*arguments, partial_pixels=partial_pixels, ignore_scale=True)


def test_comparison_rejects_an_offset_that_joint_classification_adapts_to(scene):
    images = scene.image, write_raster("after.tif", scene.pixels + 1000)
    with pytest.raises(RadiometryError, match="offset"):
        maxlik.detect_change(*images, signatures=scene.signatures, method=Method.COMPARISON)
    rows = maxlik.detect_change(*images, signatures=scene.signatures).table
    assert all(row["from_code"] == row["to_code"] for row in rows)


def test_detect_gain_offset_distinguishes_an_offset_from_another_season(real_data_directory):
    dataset = real_datasets.CHIAPAS
    pixels, _ = dataset.read_bands()
    codes = rasterize_with_gdal(dataset.roi_path, dataset.image_paths[0], "id")
    after_image = read_raster(next(real_data_directory.glob("landsat7_chiapas/*2002*.gtif")))
    clear_mask = ~np.isin(after_image[7], [2, 4])  # Fmask's cloud shadow and cloud
    for n_bands in (6, 7):
        model = Signatures.fit(pixels[:n_bands, codes > 0].T, codes[codes > 0]).model
        clear_pixels = after_image[:n_bands, clear_mask][:, ::19].astype(float)
        assert detect_gain_offset(model, clear_pixels) is None
        assert detect_gain_offset(model, clear_pixels + 1000).offset > 900


def test_classify_detects_an_offset_despite_unmasked_cloud(scene):
    pixels = scene.pixels + 1000
    pixels[:, :70] = np.random.default_rng(0).normal(9000, 900, (5, 70, 120))
    with pytest.raises(RadiometryError, match=r"offset of about \+1,000"):
        maxlik.classify(write_raster("image.tif", pixels), scene.signatures, "map.tif")
    pixels[:, 70:] -= 1000
    maxlik.classify(write_raster("image.tif", pixels), scene.signatures, "map.tif")


def test_classify_detects_an_offset_in_one_mosaic_tile(scene):
    east_transform = (500_000 + 30 * 120, 30, 0, 5_000_000, 0, -30)
    east_tile = write_raster("east.tif", scene.pixels + 1000, transform=east_transform)
    with pytest.raises(RadiometryError, match=r"offset of about \+1,000"):
        maxlik.classify([scene.image, east_tile], scene.signatures, "map.tif")
