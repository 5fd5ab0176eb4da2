"""HLS products give the reflectance and the cloud masks that their specification defines."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from support.gdal_io import read_raster
from support.product_assertions import (
    assert_reflectance_equal,
    prepare_reflectance,
    write_raster_like,
)
from support.recording_feedback import RecordingFeedback

FILL_VALUE = -9999


@pytest.mark.parametrize(
    ("product_type", "assets_by_name"),
    [("S30", {"red": "B04", "nir2": "B8A"}), ("L30", {"red": "B04", "nir": "B05"})],
)
def test_hls_is_reflectance_masked_by_fmask(find_product_path, product_type, assets_by_name):
    real_path = find_product_path("HLS*/*Fmask.tif")
    mask_path = Path(shutil.copyfile(real_path, real_path.name.replace("S30", product_type)))
    fmask = read_raster(mask_path)
    digital_numbers = (np.arange(fmask.size).reshape(fmask.shape) % 5000 - 100).astype("i2")
    digital_numbers[:9] = FILL_VALUE
    for asset in (*assets_by_name.values(), "B10", "SZA"):
        asset_path = mask_path.name.replace("Fmask", asset)
        write_raster_like(asset_path, digital_numbers, mask_path, scale=1e-4)
    cloud_mask, adjacent_mask, shadow_mask = ((fmask >> bit & 1) == 1 for bit in (1, 2, 3))
    clear_mask = ~(cloud_mask | adjacent_mask | shadow_mask) & (digital_numbers != FILL_VALUE)
    assert 0.7 < clear_mask.mean() < 0.95

    feedback = RecordingFeedback()
    expected = dict.fromkeys(assets_by_name, digital_numbers / 1e4)
    assert_reflectance_equal(
        prepare_reflectance(mask_path, feedback=feedback), expected, clear_mask
    )
    assert "2024-05-07" in feedback.text
