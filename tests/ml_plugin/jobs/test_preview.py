"""The panel's preview, which must agree with the `train` and `classify` tools."""

from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import GEOTRANSFORM, format_box_wkt, read_raster, write_raster, write_vector
from support.synthetic_scenes import SyntheticScene

import maxlik
from maxlik.ml_plugin.common.errors import NoValidPixelsError
from maxlik.ml_plugin.common.options import ModelType
from maxlik.ml_plugin.engine.executor import TileEngine
from maxlik.ml_plugin.io.geo.grid import Window
from maxlik.ml_plugin.io.image.image import Image
from maxlik.ml_plugin.io.vector.reader import read_features
from maxlik.ml_plugin.jobs.preview import LOW_CONFIDENCE_CLASS, OUTLIER_CLASS, TrainingSession


def train_preview_model(image_path, roi_path, model=ModelType.GAUSSIAN):
    """Return the preview's `model` for `image_path` and `roi_path`, and the image's grid."""
    session = TrainingSession(Image(image_path), TileEngine())
    preview_model = session.train_model(read_features(roi_path, "code"), model, TileEngine())
    return preview_model, session.image.grid


@pytest.mark.parametrize("model", [ModelType.GAUSSIAN, ModelType.MIXTURE, ModelType.STUDENT])
def test_classify_view_equals_the_full_map_with_context_and_nodata(model):
    n_classes = 5
    scene, rng = SyntheticScene(300, 4, n_classes, parcel_size=20), np.random.default_rng(model)
    pixels = scene.generate_pixels() + rng.normal(0, 200, (4, 300, 300)).astype("f4")
    pixels[:, 100:130, 50:200] = -9999
    image_path, roi_path = write_raster("image.tif", pixels), scene.write_rois("rois.gpkg", 6)
    signatures = maxlik.train(image_path, roi_path, "code", model=model, neighbourhood="chosen")
    assert signatures.neighbourhood_features
    maxlik.classify(image_path, signatures, "map.tif", priors="recommended", smoothing=1)
    expected_labels = np.minimum(read_raster("map.tif") - 1, n_classes)

    preview_model, grid = train_preview_model(image_path, roi_path, model)

    for _ in range(5):
        x, y, width, height = rng.integers(1, 150, 4).tolist()
        view = grid.crop_to_window(Window(x, y, width, height))
        labels = preview_model.classify_view(view, False, TileEngine()).labels
        assert np.array_equal(labels, expected_labels[y : y + height, x : x + width])
    outside_view = grid.crop_to_window(Window(5000, -900, 40, 30))
    outside_labels = preview_model.classify_view(outside_view, False, TileEngine()).labels
    assert (outside_labels == n_classes).all()


@pytest.mark.parametrize("has_overviews", [False, True])
def test_classify_view_decimates_or_reads_overviews_when_zoomed_out(has_overviews):
    scene = SyntheticScene(2101, 3, 3, parcel_size=300, seed=4)
    pixels = scene.generate_pixels()
    rows, columns = np.ogrid[:2101, :2101]
    collar_mask = rows + columns < 500
    pixels[:, collar_mask] = 65535
    write_raster("image.tif", pixels)
    expected_labels = np.where(collar_mask, 3, scene.build_ground_truth() - 1)
    if has_overviews:
        dataset = gdal.Open("image.tif", gdal.GA_Update)
        dataset.BuildOverviews("AVERAGE", [2, 4, 8])
        # Only the overview of factor 4 gets this square of the first class.
        for band_index, mean in enumerate(scene.means[0]):
            overview = dataset.GetRasterBand(band_index + 1).GetOverview(1)
            overview.WriteArray(np.full((100, 100), mean), 400, 400)
        expected_labels[1600:2000, 1600:2000] = 0
        del overview, dataset
    preview_model, grid = train_preview_model("image.tif", scene.write_rois("rois.gpkg", 3))
    view = replace(grid.downsample(10, 10), width=210, height=210)
    preview = preview_model.classify_view(view, False, TileEngine())
    assert preview.decimation_factor == 4
    assert (preview.labels == expected_labels[5::10, 5::10]).mean() > 0.97


def test_uncertainty_view_marks_low_confidence_pixels_and_outliers():
    # The class means are 6 standard deviations apart. Rows 10 to 19 are outside the ROIs.
    pixels = np.random.default_rng(0).normal(0, 1, (1, 20, 60)) + np.arange(60) // 30 * 6
    pixels[0, 10:, :20], pixels[0, 10:, 20:40], pixels[0, 10:, 40:] = 0.1, 3, 20
    boxes = [format_box_wkt(column, 0, 10, 10) for column in range(0, 60, 10)]
    roi_path = write_vector("rois.gpkg", boxes, code=[1, 1, 1, 2, 2, 2])
    preview_model, grid = train_preview_model(write_raster("image.tif", pixels), roi_path)
    preview = preview_model.classify_view(grid, True, TileEngine())
    assert preview.classes == (LOW_CONFIDENCE_CLASS, OUTLIER_CLASS)
    assert preview.labels[15, [10, 50]].tolist() == [2, 1]
    assert (preview.labels[10:, 20:40] == 0).any()


def test_diagnostics_have_cross_validation_accuracies_and_feature_ids():
    pixels = np.random.default_rng(0).normal(0, 1, (2, 10, 60)) + np.arange(60) // 30 * 50
    # Feature 6 is mislabelled, and feature 7 is outside the image.
    boxes = [format_box_wkt(column, 0, 10, 10) for column in range(0, 60, 10)]
    boxes.append(format_box_wkt(900, 0, 2, 2))
    roi_path = write_vector("rois.gpkg", boxes, code=[1, 1, 1, 2, 2, 1, 2])
    preview_model, _ = train_preview_model(write_raster("image.tif", pixels), roi_path)
    class_accuracies, diagnostics = preview_model.compute_diagnostics(TileEngine())
    assert [accuracy.n_pixels for accuracy in class_accuracies] == [400, 200]
    assert class_accuracies[0].producers_accuracy == pytest.approx(0.75, abs=0.03)
    assert [diagnostic.feature_ids for diagnostic in diagnostics[:2]] == [(7,), (6,)]


def test_grow_region_returns_an_outline_and_rejects_an_invalid_seed():
    pixels = np.full((2, 30, 30), 9, "u1")
    pixels[:, 5:9, 10:13], pixels[:, 20] = 200, 0
    session = TrainingSession(Image(write_raster("image.tif", pixels, nodata=0)), TileEngine())
    west, north = GEOTRANSFORM[::3]
    outline = ogr.CreateGeometryFromWkb(session.grow_region((west + 335, north - 200), "", 2))
    assert outline.GetEnvelope() == (west + 300, west + 390, north - 270, north - 150)
    nodata_point, outside_point = (west + 5, north - 615), (west - 5, north - 5)
    for point in (nodata_point, outside_point):
        with pytest.raises(NoValidPixelsError):
            session.grow_region(point, "", 2)
