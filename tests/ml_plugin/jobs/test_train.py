"""The arguments of `train`, label rasters and sub-classes."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import ogr

from support.gdal_io import format_box_wkt, read_raster, write_class_map, write_raster, write_vector
from support.parcel_scene import TRAIN_GUI_DEFAULTS, classify_image, write_parcel_scene
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import ClassError, ParameterError
from maxlik.ml_plugin.engine.tasks import raster_rois

ARGUMENT_NAMES = [
    *("image", "rois", "field", "output", "group_field", "name_field", "color_field", "bands"),
    *("model", "covariance", "max_components", "sar_scale", "looks", "refine", "neighbourhood"),
    *("suspects", "report"),
]


@pytest.mark.parametrize("value", [object(), np.ones((2, 2))], ids=["object", "array"])
@pytest.mark.parametrize("name", ARGUMENT_NAMES)
def test_train_rejects_an_argument_of_the_wrong_type(scene, name, value):
    arguments = {"image": scene.image, "rois": scene.rois, "field": "code", "output": "s.json"}
    with pytest.raises(ParameterError):
        maxlik.train(**arguments | {name: value})
    assert not Path("s.json").exists()


@pytest.mark.parametrize("arguments", [{}, {"rois": "rois.gpkg", "labels": "image.tif"}])
def test_train_requires_exactly_one_of_rois_and_labels(arguments):
    write_parcel_scene(3)
    with pytest.raises(ParameterError, match=r"ROIS.*LABELS"):
        maxlik.train("image.tif", **arguments)


def test_train_rejects_a_group_field_with_labels_or_self_training(scene):
    with pytest.raises(ParameterError, match=r"GROUP_FIELD.*LABELS"):
        maxlik.train(scene.image, labels=scene.image, group_field="code")
    with pytest.raises(ParameterError, match=r"(?s)GROUP_FIELD.*REFINE"):
        maxlik.train(scene.image, scene.rois, "code", group_field="code", refine=True)


@pytest.mark.parametrize("tile_size", [None, 32])
def test_train_takes_pixels_and_class_names_from_a_label_raster(tile_size):
    codes = write_parcel_scene(3).astype("u1")
    codes[np.random.default_rng(0).random(codes.shape) < 0.5] = 0
    label_path = write_class_map("labels.tif", codes, ["Forest", "Grass", "Water"])
    signatures = maxlik.train("image.tif", labels=label_path, tile_size=tile_size)
    assert signatures.class_names == ["Forest", "Grass", "Water"]
    assert signatures.pixel_counts.tolist() == np.bincount(codes.ravel())[1:].tolist()
    pixels = read_raster("image.tif")
    expected_means = [pixels[:, codes == code].mean(axis=1, dtype=float) for code in (1, 2, 3)]
    assert signatures.model.means == pytest.approx(np.array(expected_means))


def test_train_subsamples_large_classes_of_a_label_raster_at_any_tile_size(monkeypatch):
    monkeypatch.setattr(raster_rois, "_MAX_RUNS_PER_CLASS", 100)
    codes = write_parcel_scene(3).astype("u1")
    codes[0, 0] = 4
    label_path = write_raster("labels.tif", codes)
    tiled_counts, pixel_counts = (
        maxlik.train("image.tif", labels=label_path, tile_size=tile_size).pixel_counts
        for tile_size in (32, 256)
    )
    assert tiled_counts.tolist() == pixel_counts.tolist()
    assert pixel_counts[3] == 1
    assert all(100 < count < 2000 for count in pixel_counts[:3])


def test_train_does_not_warn_of_unlabelled_zeros_at_the_edge_of_a_label_raster():
    codes, feedback = write_parcel_scene(3).astype("u1"), RecordingFeedback()
    codes[:, :30] = 0
    maxlik.train("image.tif", labels=write_raster("labels.tif", codes), feedback=feedback)
    assert not feedback.warnings


@pytest.mark.parametrize("settings", [{}, {"model": "mixture"}, TRAIN_GUI_DEFAULTS])
def test_train_fits_subclasses_separately_and_maps_them_as_their_group(settings):
    true_codes = write_parcel_scene(1)
    pixels = 10.0 * true_codes + np.random.default_rng(0).normal(size=true_codes.shape)
    write_raster("image.tif", pixels.astype("f4"))
    roi_dataset = ogr.Open("rois.gpkg")
    features = list(roi_dataset.GetLayer())
    geometries = [feature.geometry().ExportToWkt() for feature in features]
    codes = [feature["code"] for feature in features]
    group_names = ["Forest" if code == 2 else "Crops" for code in codes]
    group_names[0], group_names[1] = None, group_names[1].upper()
    rois = write_vector("grouped.gpkg", geometries, code=codes, group=group_names)

    signatures = maxlik.train("image.tif", rois, "code", group_field="group", **settings)

    assert signatures.class_names == ["Crops", "Forest"]
    assert sorted(signatures.model.components[0].means.ravel().round()) == [10, 30]
    crops_mean = pixels[:60][true_codes[:60] != 2].mean()  # the ROIs are in the upper half
    assert signatures.model.means.ravel() == pytest.approx([crops_mean, 20], 0.01)
    assert np.array_equal(classify_image(signatures), np.where(true_codes == 2, 2, 1))


def test_train_rejects_an_empty_group_in_a_class_with_several_groups(scene):
    boxes = [format_box_wkt(column, 0, 10, 10) for column in (0, 20, 40)]
    rois = write_vector("rois.gpkg", boxes, code=3 * ["pine"], group=["Forest", "Park", None])
    with pytest.raises(ClassError, match=r'"pine".*GROUP_FIELD'):
        maxlik.train(scene.image, rois, "code", group_field="group")
