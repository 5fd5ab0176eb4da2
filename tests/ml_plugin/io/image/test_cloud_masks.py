"""CLOUD_VALUES masks the clouds, or raises an error if it does not fit the mask's encoding."""

import numpy as np
import pytest

from support.gdal_io import read_class_codes, write_raster

import maxlik
from maxlik import Clouds, Image
from maxlik.ml_plugin.common.errors import CloudMaskError

# For each encoding: two clear values, the shadow value and the cloud value.
QA_PIXEL = (21824, 21952, 23888, 22280)
QA_PIXEL_WITH_FILL = (21824, 1, 23888, 22280)
SCL = (4, 5, 3, 9)
FMASK = (0, 1, 2, 4)
HLS = (64, 96, 72, 66)
BINARY = (0, 0, 255, 255)
CLOUD_MASK = np.broadcast_to(np.arange(120) >= 100, (120, 120))


def compute_masked_pixels(scene, encoding, values_text, file_name, dtype="u2", is_clear=False):
    """Classify `scene` with a cloud mask in `encoding`, and return the map's nodata mask."""
    mask_band = np.tile(np.repeat(encoding, [70, 30, 10, 10]), (120, 1)).astype(dtype)
    if is_clear:
        mask_band[CLOUD_MASK] = encoding[0]
    clouds = Clouds(write_raster(file_name, mask_band), values=values_text)
    maxlik.classify(Image(scene.image, clouds=clouds), scene.signatures, "map.tif", tile_size=16)
    return read_class_codes("map.tif") < 0


@pytest.mark.parametrize(
    ("encoding", "values_text", "file_name", "dtype"),
    [
        (QA_PIXEL, "bits 0-4", "mask.tif", "u2"),
        (QA_PIXEL, "Bit 3, bit 4", "mask.tif", "f4"),
        (QA_PIXEL, "22280 23888", "mask.tif", "i4"),
        (QA_PIXEL, "", "clip_LC08_QA_PIXEL.tif", "u2"),
        (SCL, "3,8-10", "mask.tif", "u1"),
        (SCL, "", "T33_SCL_20m.tif", "u1"),
        (FMASK, "2,4", "mask.tif", "u1"),
        (HLS, "bits 1-3", "mask.tif", "u1"),
        (BINARY, "", "mask.tif", "u1"),
    ],
)
def test_matching_cloud_values_mask_clouds_and_accept_a_clear_scene(
    scene, encoding, values_text, file_name, dtype
):
    arguments = (scene, encoding, values_text, file_name, dtype)
    assert np.array_equal(compute_masked_pixels(*arguments), CLOUD_MASK)
    assert not compute_masked_pixels(*arguments, is_clear=True).any()


@pytest.mark.parametrize(
    ("encoding", "values_text", "file_name"),
    [
        (QA_PIXEL, "2,4", "mask.tif"),
        (QA_PIXEL, "3,8-10", "mask.tif"),
        (QA_PIXEL_WITH_FILL, "0-4", "mask.tif"),
        (QA_PIXEL_WITH_FILL, "1,3,4", "LC08_QA_PIXEL.tif"),
        (SCL, "2,4", "mask.tif"),
        (SCL, "2,4", "SCL.tif"),
        (SCL, "bits 0-4", "SCL.tif"),
        (FMASK, "3,8-10", "mask.tif"),
        (HLS, "2,4", "mask.tif"),
        (BINARY, "1", "mask.tif"),
    ],
)
def test_cloud_values_of_another_encoding_are_rejected(scene, encoding, values_text, file_name):
    with pytest.raises(CloudMaskError, match=f'CLOUD_VALUES "{values_text}"'):
        compute_masked_pixels(scene, encoding, values_text, file_name)


def test_cloud_values_can_select_a_class_other_than_cloud(scene):
    assert compute_masked_pixels(scene, SCL, "5", "SCL.tif").mean() == 0.25


def test_mask_with_several_values_needs_cloud_values_even_if_each_tile_has_one(scene):
    mask_band = np.zeros((120, 120), "u1")
    mask_band[:5, :5], mask_band[-5:, -5:] = 1, 4
    image = Image(scene.image, clouds=Clouds(write_raster("mask.tif", mask_band)))
    with pytest.raises(CloudMaskError, match=r"\(0, 1, 4\).*CLOUD_VALUES"):
        maxlik.classify(image, scene.signatures, "map.tif", tile_size=16)


def test_stack_band_named_qa_pixel_is_the_cloud_mask(scene):
    qa_pixel = np.where(CLOUD_MASK, 22280, 21824).astype("u2")
    path = write_raster("stack.tif", [*scene.pixels, qa_pixel], band_names=[*"abcde", "QA_PIXEL"])
    assert maxlik.train(path, scene.rois, "code").used_band_indices == (0, 1, 2, 3, 4)
    maxlik.classify(path, scene.signatures, "map.tif")
    expected = np.where(CLOUD_MASK, -1, scene.labels.astype(int))
    assert np.array_equal(read_class_codes("map.tif"), expected)
