"""A synthetic scene of square parcels in three classes, for the tests of training.

The helpers share the files image.tif, rois.gpkg and map.tif in the working directory.
"""

import numpy as np

from support.gdal_io import format_box_wkt, read_raster, write_raster, write_vector

import maxlik

# The settings with which the dialogs open.
TRAIN_GUI_DEFAULTS = {"model": "best", "neighbourhood": "chosen"}
CLASSIFY_GUI_DEFAULTS = {"priors": "recommended", "smoothing": 1}
_PARCEL_SIZE = 20  # in pixels per side
_ROI_MARGIN = 3  # between an ROI and the edge of its parcel


def write_parcel_scene(noise_sigma, n_bands=3):
    """Write an image of 6 × 8 parcels, and an ROI in each parcel of its upper half.

    The noise is Gaussian with `noise_sigma`. Return the true class codes (120, 160), from 1 to 3.
    """
    rng = np.random.default_rng(0)
    parcel_codes = rng.permutation(np.arange(48) % 3 + 1).reshape(6, 8)
    true_codes = parcel_codes.repeat(_PARCEL_SIZE, 0).repeat(_PARCEL_SIZE, 1)
    class_spectra = np.resize(np.eye(3), (n_bands, 3)) * 10 + 100
    noise = noise_sigma * rng.normal(size=(n_bands, *true_codes.shape))
    write_raster("image.tif", (class_spectra[:, true_codes - 1] + noise).astype("f4"), nodata=-1)
    roi_size = _PARCEL_SIZE - 2 * _ROI_MARGIN
    boxes = [
        format_box_wkt(
            _PARCEL_SIZE * column + _ROI_MARGIN,
            _PARCEL_SIZE * row + _ROI_MARGIN,
            roi_size,
            roi_size,
        )
        for row, column in np.ndindex(3, 8)
    ]
    write_vector("rois.gpkg", boxes, code=parcel_codes[:3].ravel().tolist())
    return true_codes


def train_signatures(**settings):
    """Return the signatures that `settings` give for image.tif and rois.gpkg."""
    return maxlik.train("image.tif", "rois.gpkg", "code", **settings)


def classify_image(signatures, image="image.tif", **settings):
    """Return the codes (n_rows, n_columns) that `signatures` and `settings` give for `image`."""
    maxlik.classify(image, signatures, "map.tif", **settings)
    return read_raster("map.tif")
