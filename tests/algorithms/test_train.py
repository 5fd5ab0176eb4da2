"""The algorithm `maxlik:train`, run through Processing."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)

from support import real_datasets
from support.gdal_io import (
    format_box_wkt,
    format_point_wkt,
    rasterize_with_gdal,
    read_class_codes,
    read_class_names,
    read_raster,
    write_label_points,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import (
    RecordingProcessingFeedback,
    get_gui_default_overrides,
    run_algorithm,
    run_and_load_layers,
)
from support.reference_classifier import fit_gaussians, predict_codes, read_signature_arrays

from maxlik.algorithms.train import get_model_display_names
from maxlik.ml_plugin.common.errors import (
    BandError,
    ClassError,
    GeoreferencingError,
    ParameterError,
    RadiometryError,
    TrainingError,
)
from maxlik.ml_plugin.common.options import (
    Covariance,
    ModelType,
    NeighbourhoodUse,
    Priors,
    SarScale,
)

LEFT_BOX = format_box_wkt(0, 0, 10, 10)
RIGHT_BOX = format_box_wkt(20, 0, 10, 10)
LOWER_BOX = format_box_wkt(0, 20, 10, 10)
OUTSIDE_BOX = format_box_wkt(900, 0, 5, 5)
THREE_BOXES = [LEFT_BOX, RIGHT_BOX, LOWER_BOX]
SIGNATURES_PATH = "signatures.json"
REPORT_PATH = "report.html"


def run_train(image, rois, feedback=None, **parameters):
    """Train on `image`, a path or a list of them, and `rois`, and write `SIGNATURES_PATH`."""
    image_paths = image if isinstance(image, list) else [image]
    parameters = {"FIELD": "code", "OUTPUT": SIGNATURES_PATH, **parameters}
    run_algorithm("train", feedback, INPUT=image_paths, ROIS=rois, **parameters)


def run_classify(image, **parameters):
    """Classify `image` with `SIGNATURES_PATH` to map.tif, and return the map's array."""
    run_algorithm(
        "classify", INPUT=[image], SIGNATURES=SIGNATURES_PATH, OUTPUT="map.tif", **parameters
    )
    return read_raster("map.tif")


def read_class_values(key):
    """Return each class's value of `key` in `SIGNATURES_PATH`."""
    (values,) = read_signature_arrays(SIGNATURES_PATH, key)
    return values.tolist()


def read_report_diagnostics():
    """Return the plain text of each diagnostic in `REPORT_PATH`."""
    list_items = re.findall(r"<li[^>]*>(.*?)</li>", Path(REPORT_PATH).read_text("utf-8"))
    return [html.unescape(re.sub("<[^>]+>", "", list_item)) for list_item in list_items]


@pytest.mark.usefixtures("real_data_directory")
@pytest.mark.parametrize(
    ("real_scene", "expected_counts"),
    [
        (
            real_datasets.LANDSAT5,
            {"cleared": 1124, "fallen_dry": 220, "forest": 2271, "water": 795},
        ),
        (real_datasets.SENTINEL2, {"dryout": 204, "forest": 1056, "village": 614, "water": 496}),
    ],
)
def test_train_counts_the_training_pixels_of_real_scenes(real_scene, expected_counts):
    run_train(real_scene.image_paths, real_scene.roi_path, FIELD="class")
    assert dict(zip(read_class_values("name"), read_class_values("pixels"))) == expected_counts


def test_per_class_signatures_equal_those_of_grass_gensig(real_data_directory):
    image = real_data_directory / "grass_gensig" / "bands.tif"
    training_codes = read_raster(real_data_directory / "grass_gensig" / "train.tif")
    rois = write_label_points("rois.gpkg", training_codes, image)
    run_train(image, rois, COVARIANCE=Covariance.PER_CLASS.value)
    codes, means, covariances = read_signature_arrays(SIGNATURES_PATH)
    assert codes.tolist() == [1, 6, 9]
    np.testing.assert_allclose(means, [[2.975, 7], [8.95, 1.5], [6.733333, 8.333333]], atol=1e-6)
    expected_variances = [[0.035833, 0.666667], [0.003333, 0.333333], [0.043333, 0.333333]]
    np.testing.assert_allclose(np.einsum("kii->ki", covariances), expected_variances, atol=1e-6)


def test_per_class_pooled_and_diagonal_covariances_equal_the_reference(scene):
    training_codes = rasterize_with_gdal(scene.rois, scene.image, "code")
    _, expected_means, class_covariances = fit_gaussians(scene.pixels, training_codes)
    degrees_of_freedom = np.bincount(training_codes[training_codes > 0])[1:] - 1
    pooled_covariance = np.average(class_covariances, axis=0, weights=degrees_of_freedom)
    for covariance_type, expected_covariances in (
        (Covariance.PER_CLASS, class_covariances),
        (Covariance.POOLED, [pooled_covariance] * 4),
        (Covariance.DIAGONAL, class_covariances * np.eye(5)),
    ):
        run_train(scene.image, scene.rois, COVARIANCE=covariance_type.value)
        _, means, covariances = read_signature_arrays(SIGNATURES_PATH)
        np.testing.assert_allclose(means, expected_means, rtol=1e-13)
        np.testing.assert_allclose(covariances, expected_covariances, rtol=1e-10)


def test_train_reprojects_rois_from_another_crs(scene):
    gdal.VectorTranslate("degrees.gpkg", str(scene.rois), dstSRS="EPSG:4326")
    run_train(scene.image, "degrees.gpkg", COVARIANCE=Covariance.PER_CLASS.value)
    assert Path(SIGNATURES_PATH).read_text() == scene.signatures.read_text()


def test_train_respects_the_selection_and_unsaved_edits(scene):
    layer = QgsVectorLayer(write_vector("rois.gpkg", THREE_BOXES, code=[1, 2, 3]))
    QgsProject.instance().addMapLayer(layer)
    layer.selectByIds([1, 3])
    run_train(scene.image, QgsProcessingFeatureSourceDefinition(layer.id(), True))
    assert read_class_values("code") == [1, 3]
    layer.startEditing()
    layer.deleteFeature(1)
    layer.changeAttributeValue(2, 1, 8)
    run_train(scene.image, layer)
    assert read_class_values("code") == [3, 8]
    layer.rollBack()
    QgsProject.instance().clear()


def test_train_accepts_a_memory_layer_with_degenerate_geometries(scene):
    layer = QgsVectorLayer("Polygon?crs=EPSG:32633&field=code:integer", "ROIs", "memory")
    self_intersecting_polygon = (
        "POLYGON((500000 5000000,500300 4999699,500300 5000000,500000 4999699,500000 5000000))"
    )
    subpixel_box = format_box_wkt(30.1, 5.1, 0.2, 0.2)
    partly_outside_box = format_box_wkt(115, 0, 50, 2)
    for wkt, code in (
        (self_intersecting_polygon, 1),
        (subpixel_box, 2),
        ("", 2),
        (RIGHT_BOX, None),
        (partly_outside_box, 3),
    ):
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        feature["code"] = code
        layer.dataProvider().addFeature(feature)
    log = RecordingProcessingFeedback()
    run_train(scene.image, layer, log)
    assert read_class_values("pixels") == [50, 1, 10]
    assert any("no class" in warning and "feature 4" in warning for warning in log.warnings)
    assert any("no geometry" in warning and "feature 3" in warning for warning in log.warnings)


def test_train_accepts_lines_and_points(scene):
    line = "LINESTRING(500015 4999985, 500285 4999985)"
    points = [format_point_wkt(column, 30) for column in (3, 3, 4)]
    run_train(scene.image, write_vector("rois.gpkg", [line, *points], code=[1, 2, 2, 2]))
    assert read_class_values("pixels") == [10, 2]


def test_train_counts_a_pixel_once_and_excludes_it_where_classes_overlap(scene):
    boxes = [format_box_wkt(column, 0, 10, 10) for column in (0, 5, 12)]
    run_train(scene.image, write_vector("rois.gpkg", boxes, code=[1, 1, 2]), REPORT=REPORT_PATH)
    assert read_class_values("pixels") == [120, 70]
    assert any("30 pixels" in text and "2, 3" in text for text in read_report_diagnostics())


@pytest.mark.parametrize(
    ("field_values", "expected_codes", "expected_dtype"),
    [
        ([0, 255, 7], [0, 7, 255], "u1"),
        ([300, 1, 2], [1, 2, 300], "u2"),
        ([70_000, 0, -0], [0, 70_000], "u4"),
        ([-3, 4, 5], [-3, 4, 5], "i2"),
        ([3.0, 10.0, 2.0], [2, 3, 10], "u1"),
        (["10", " 3", "3.0"], [3, 10], "u1"),
    ],
)
def test_train_keeps_integer_field_values_as_codes(
    scene, field_values, expected_codes, expected_dtype
):
    run_train(scene.image, write_vector("rois.gpkg", THREE_BOXES, code=field_values))
    assert read_class_values("code") == expected_codes
    assert run_classify(scene.image).dtype == expected_dtype
    expected_map = predict_codes(scene.pixels, *read_signature_arrays(SIGNATURES_PATH))
    assert np.array_equal(read_class_codes("map.tif"), expected_map)


def test_train_merges_class_names_that_differ_in_case_or_outer_spaces(scene):
    geometries = [*THREE_BOXES, format_point_wkt(50, 50)]
    names = ["Forest", " forest ", "Forest", "agua"]
    run_train(scene.image, write_vector("rois.gpkg", geometries, code=names))
    assert read_class_values("code") == [1, 2]
    assert read_class_values("name") == ["agua", "Forest"]
    assert read_class_values("pixels") == [1, 300]


def test_train_uses_the_most_frequent_name_and_the_color_field(scene):
    rois = write_vector(
        "rois.gpkg",
        THREE_BOXES,
        code=[5, 5, 5],
        name=["urban", "Barren", "barren"],
        rgb=[None, "1,2,3", None],
    )
    run_train(scene.image, rois, NAME_FIELD="name", COLOR_FIELD="rgb", REPORT=REPORT_PATH)
    assert read_class_values("name") == ["Barren"]
    assert read_class_values("color") == ["#010203"]
    assert any("name of feature 1 " in text for text in read_report_diagnostics())


def test_train_takes_names_and_colors_from_a_categorized_renderer(scene):
    layer = QgsVectorLayer(str(scene.rois))
    symbol = QgsFillSymbol.createSimple({"color": "#123456"})
    layer.setRenderer(QgsCategorizedSymbolRenderer("code", [QgsRendererCategory(2, symbol, "Bog")]))
    run_train(scene.image, layer)
    assert read_class_values("name")[:2] == ["1", "Bog"]
    assert read_class_values("color")[1] == "#123456"


def test_train_excludes_a_class_outside_the_image_with_a_warning(scene):
    rois = write_vector("rois.gpkg", [LEFT_BOX, OUTSIDE_BOX, RIGHT_BOX], code=["a", "b", "c"])
    log = RecordingProcessingFeedback()
    run_train(scene.image, rois, log)
    assert read_class_values("code") == [1, 3]
    assert read_class_values("name") == ["a", "c"]
    assert 'Class "b" is entirely outside the image' in log.warnings[0]


@pytest.mark.parametrize(
    ("geometries", "codes", "parameters", "error_type", "expected_values"),
    [
        ([OUTSIDE_BOX], [1], {}, GeoreferencingError, ["image", "ROI"]),
        ([LEFT_BOX, RIGHT_BOX], [None, None], {}, ClassError, ["FIELD"]),
        ([LEFT_BOX, RIGHT_BOX], [1.5, 2.0], {}, ClassError, ["1.5"]),
        ([LEFT_BOX, RIGHT_BOX], [1, 2**40], {}, ClassError, [2**40]),
        ([LEFT_BOX, LEFT_BOX], [1, 2], {}, TrainingError, ['"1"', "overlap"]),
        ([LEFT_BOX], [1], {"FIELD": "missing"}, ParameterError, ['"missing"']),
        ([LEFT_BOX], [1], {"BANDS": "2-9"}, BandError, ["band 9"]),
        (
            [format_point_wkt(1, 1)],
            ["water"],
            {"COVARIANCE": Covariance.PER_CLASS.value},
            TrainingError,
            ['"water"', "1 training pixel", "at least 6"],
        ),
        ([], [], {}, TrainingError, ["ROIS"]),
    ],
)
def test_train_rejects_invalid_training_data(
    scene, geometries, codes, parameters, error_type, expected_values
):
    rois = write_vector("rois.gpkg", geometries, code=codes)
    with expect_processing_error(error_type, *expected_values):
        run_train(scene.image, rois, **parameters)


def test_error_for_a_class_without_valid_pixels_names_the_nodata_band(real_data_directory):
    band_paths = sorted((real_data_directory / "landsat7_carolina").glob("lsat7_*.tif"))
    with expect_processing_error(TrainingError, '"agriculture"', "band 6 (lsat7_2000_70)", "BANDS"):
        run_train(band_paths, real_datasets.CAROLINA.roi_path, FIELD="label")


def test_signatures_store_the_band_selection(scene):
    run_train(scene.image, scene.rois, BANDS="2-3,5", COVARIANCE=Covariance.PER_CLASS.value)
    pixels = scene.pixels[[1, 2, 4]]
    training_codes = rasterize_with_gdal(scene.rois, scene.image, "code")
    expected_map = predict_codes(pixels, *fit_gaussians(pixels, training_codes))
    assert np.array_equal(run_classify(scene.image), expected_map)


def test_constant_and_duplicate_bands_do_not_change_the_map(scene):
    run_train(scene.image, scene.rois, REPORT=REPORT_PATH)
    expected_map = run_classify(scene.image)
    constant_band = np.full_like(scene.pixels[0], 7)
    padded_image = write_raster("padded.tif", [constant_band, *scene.pixels, scene.pixels[2]])
    run_train(padded_image, scene.rois, REPORT=REPORT_PATH)
    assert np.array_equal(run_classify(padded_image), expected_map)
    assert "duplicates band 4" in Path(REPORT_PATH).read_text("utf-8")


@pytest.mark.usefixtures("real_data_directory")
def test_report_lists_any_single_mislabelled_roi_first():
    class_names = ["cleared", "fallen_dry", "forest", "water"]
    for feature_id in range(1, 37):
        roi_path = f"{feature_id}.gpkg"
        gdal.VectorTranslate(roi_path, str(real_datasets.LANDSAT5.roi_path))
        dataset = ogr.Open(roi_path, update=1)
        feature = dataset.GetLayer().GetFeature(feature_id)
        true_name = feature["class"]
        wrong_name = class_names[(class_names.index(true_name) + 1 + feature_id % 3) % 4]
        feature["class"] = wrong_name
        dataset.GetLayer().SetFeature(feature)
        del dataset
        run_train(real_datasets.LANDSAT5.image_paths, roi_path, FIELD="class", REPORT=REPORT_PATH)
        assert read_report_diagnostics()[0].startswith(
            f'Feature {feature_id} is labelled "{wrong_name}" but looks like "{true_name}"'
        )


def test_self_training_halves_the_error_rate_with_few_training_pixels(scene):
    coordinates = np.vstack([np.argwhere(scene.truth == code)[:8] for code in range(1, 5)])
    rois = write_vector(
        "rois.gpkg",
        [format_point_wkt(column, row) for row, column in coordinates],
        code=[scene.truth[row, column] for row, column in coordinates],
    )
    error_rates = {}
    for refine in (False, True):
        run_train(scene.image, rois, REFINE=refine)
        error_rates[refine] = (run_classify(scene.image) != scene.truth).mean()
    assert error_rates[True] < error_rates[False] / 2


def simulate_sar_intensity(true_codes):
    """Return two bands of four-look SAR intensity, whose mean depends on `true_codes`."""
    speckle = np.random.default_rng(0).gamma(4, 1 / 4, (2, *true_codes.shape))
    return 0.01 * 4.0**true_codes * speckle


@pytest.mark.parametrize("model", [ModelType.GAMMA, ModelType.FISHER])
def test_sar_models_give_the_same_map_for_intensity_amplitude_and_decibels(scene, model):
    intensity = simulate_sar_intensity(scene.truth)
    maps = []
    for pixels, sar_scale in (
        (intensity, SarScale.AUTOMATIC),
        (np.sqrt(intensity), SarScale.AMPLITUDE),
        (10 * np.log10(intensity), SarScale.AUTOMATIC),
    ):
        image = write_raster("sar.tif", pixels)
        run_train(image, scene.rois, MODEL=model.value, SAR_SCALE=sar_scale.value)
        maps.append(run_classify(image))
    intensity_map, amplitude_map, decibel_map = maps
    assert (intensity_map == scene.truth).mean() > 0.93
    assert np.array_equal(amplitude_map, intensity_map)
    assert np.array_equal(decibel_map, intensity_map)


@pytest.mark.parametrize("model", [ModelType.GAMMA, ModelType.FISHER])
def test_sar_models_reject_values_on_another_scale(scene, model):
    intensity = simulate_sar_intensity(scene.truth)
    for pixels, parameters, actual_scale in (
        (np.sqrt(intensity), {"LOOKS": 4}, "amplitude"),
        (10 * np.log10(intensity), {"SAR_SCALE": SarScale.INTENSITY.value}, "decibels"),
    ):
        image = write_raster("sar.tif", pixels)
        with expect_processing_error(RadiometryError, actual_scale, "SAR_SCALE"):
            run_train(image, scene.rois, MODEL=model.value, **parameters)


def test_report_compares_the_models_and_is_self_contained(scene):
    run_train(scene.image, scene.rois, MODEL=ModelType.BEST.value, REPORT=REPORT_PATH)
    report_html = Path(REPORT_PATH).read_text("utf-8")
    for expected_text in ("Model comparison", "Gaussian mixture", "Jeffries", "<svg"):
        assert expected_text in report_html
    assert not re.search(r"https?:|<script|<link", report_html)
    assert "cross-validation" in json.loads(Path(SIGNATURES_PATH).read_text())["notes"]["Model"]


def test_class_names_are_escaped_in_reports_tables_and_styles(scene):
    names = ["<b>x</b>", "=1+1", 'a "b" & c\x01']
    rois = write_vector("rois.gpkg", THREE_BOXES, code=names)
    run_train(scene.image, rois, REPORT="train.html")
    run_classify(scene.image, AREAS="areas.csv", REPORT="classify.html")
    run_algorithm("detectchange", BEFORE=["map.tif"], AFTER=["map.tif"], REPORT="change.html")
    run_algorithm(
        "assessaccuracy", INPUT="map.tif", REFERENCE=rois, FIELD="code", REPORT="accuracy.html"
    )
    for report_path in Path().glob("*.html"):
        report_html = report_path.read_text("utf-8")
        assert "<b>x</b>" not in report_html
        assert "&lt;b&gt;x&lt;/b&gt;" in report_html
    assert list(read_class_names("map.tif").values()) == names
    assert ",'=1+1," in Path("areas.csv").read_text()
    layer = QgsRasterLayer("map.tif")
    assert [entry.label for entry in layer.renderer().classes()] == [*names[:2], 'a "b" & c ']


def test_dialogs_default_to_model_selection_and_scripts_do_not(scene):
    assert get_gui_default_overrides("train") == {
        "MODEL": ModelType.BEST.value,
        "NEIGHBOURHOOD": NeighbourhoodUse.CHOSEN.value,
    }
    assert get_gui_default_overrides("classify") == {
        "PRIORS": Priors.RECOMMENDED.value,
        "SMOOTHING": 1,
    }
    run_train(scene.image, scene.rois, OUTPUT="script.json")
    run_train(scene.image, scene.rois, OUTPUT="dialog.json", **get_gui_default_overrides("train"))
    assert not {"neighbourhood", "smoothing"} & set(json.loads(Path("script.json").read_text()))
    assert json.loads(Path("dialog.json").read_text())["smoothing"] < 1


def test_train_accepts_a_cluster_map_as_labels_and_loads_the_suspects_layer(scene):
    run_algorithm("cluster", INPUT=[scene.image], CLASSES=3, MAP="map.tif", REPORT=REPORT_PATH)
    loaded_layers = run_and_load_layers(
        "train", ["OUTPUT", "SUSPECTS"], INPUT=[str(scene.image)], LABELS="map.tif"
    )
    (suspects_layer,) = loaded_layers.values()
    assert {"class", "looks_like", "reason"} < set(suspects_layer.fields().names())
    assert list(read_class_names("map.tif").values()) == ["Cluster 1", "Cluster 2", "Cluster 3"]


def test_every_model_option_has_its_own_dialog_label():
    assert len(set(get_model_display_names())) == len(ModelType)
