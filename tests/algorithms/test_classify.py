"""The Processing algorithm `maxlik:classify`, against direct computations with scipy."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from scipy import special, stats

from support import real_datasets
from support.gdal_io import (
    format_box_wkt,
    rasterize_with_gdal,
    read_class_codes,
    read_legend_metadata,
    read_nodata_value,
    read_raster,
    read_table,
    write_label_points,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm
from support.reference_classifier import (
    compute_log_likelihoods,
    compute_squared_mahalanobis,
    fit_gaussians,
    predict_codes,
    read_signature_arrays,
)

from maxlik import (
    ClassError,
    CloudMaskError,
    GeoreferencingError,
    NoValidPixelsError,
    ParameterError,
    ReadError,
)
from maxlik.ml_plugin.common.options import Covariance, ModelType, Priors, Rule, RuleSpace

ARCGIS_P_VALUES = [0.995, 0.99, 0.975, 0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.05, 0.025, 0.01, 0.005]
OPTIONAL_RASTERS = {
    "CONFIDENCE": "confidence.tif",
    "PROBABILITY": "probability.tif",
    "RULE_IMAGES": "rule_images.tif",
}
SIGNATURE_PATH = "signatures.json"


def train_signatures(image_paths, rois, field="code", **parameters):
    """Write `SIGNATURE_PATH` from `image_paths` and the class `field` of `rois`."""
    run_algorithm(
        "train", INPUT=image_paths, ROIS=rois, FIELD=field, OUTPUT=SIGNATURE_PATH, **parameters
    )


def classify_image(image_paths, feedback=None, **parameters):
    """Classify `image_paths` with `SIGNATURE_PATH` to map.tif, and return the map's values."""
    parameters = {"INPUT": image_paths, "SIGNATURES": SIGNATURE_PATH, **parameters}
    run_algorithm("classify", feedback, OUTPUT="map.tif", **parameters)
    return read_raster("map.tif")


def classify_scene(scene, feedback=None, **parameters):
    """Classify `scene` to map.tif, and return its codes, with -1 for nodata."""
    classify_image([scene.image], feedback, **{"SIGNATURES": scene.signatures, **parameters})
    return read_class_codes("map.tif")


def take_at_labels(class_values, labels):
    """Return `class_values` (n_classes, n_rows, n_columns) at `labels` (n_rows, n_columns)."""
    return np.take_along_axis(class_values, labels[None], axis=0)[0]


def compute_p_values(pixels, means, covariances, labels):
    """Return the chi-square p-values of `pixels` (n_bands, ...) in their classes in `labels`."""
    squared_distances = compute_squared_mahalanobis(pixels, means, covariances)
    return stats.chi2.sf(take_at_labels(squared_distances, labels), len(pixels))


def compute_confidence_levels(p_values):
    """Return ArcGIS's confidence levels of `p_values`."""
    return 1 + (p_values[..., None] < ARCGIS_P_VALUES).sum(axis=-1)


@pytest.mark.parametrize("dataset", [real_datasets.LANDSAT5, real_datasets.SENTINEL2])
def test_classify_equals_scipy_in_every_pixel_of_a_real_scene(real_data_directory, dataset):
    pixels, _ = dataset.read_bands()
    image_paths = dataset.image_paths
    train_signatures(
        image_paths, dataset.roi_path, "class_id", COVARIANCE=Covariance.PER_CLASS.value
    )
    training_codes = rasterize_with_gdal(dataset.roi_path, image_paths[0], "class_id")
    codes, means, covariances = fit_gaussians(pixels, training_codes)
    log_likelihoods = np.array(
        [
            stats.multivariate_normal(mean, covariance).logpdf(pixels.T).T
            for mean, covariance in zip(means, covariances)
        ]
    )
    labels = log_likelihoods.argmax(axis=0)
    posteriors = special.softmax(log_likelihoods, axis=0)
    p_values = compute_p_values(pixels, means, covariances, labels)

    feedback = RecordingProcessingFeedback()
    assert np.array_equal(classify_image(image_paths, feedback), codes[labels])
    assert not feedback.warnings

    map_codes = classify_image(image_paths, REJECT_FRACTION=0.02, **OPTIONAL_RASTERS)
    unclassified_code = read_legend_metadata("map.tif")["unclassified"]
    assert np.array_equal(map_codes, np.where(p_values < 0.02, unclassified_code, codes[labels]))
    assert np.array_equal(read_raster("confidence.tif"), compute_confidence_levels(p_values))
    np.testing.assert_allclose(read_raster("probability.tif"), posteriors.max(axis=0), atol=1e-6)
    np.testing.assert_allclose(read_raster("rule_images.tif"), posteriors, atol=1e-6)

    classify_image(
        image_paths, RULE_IMAGES="rule_images.tif", RULE_SPACE=RuleSpace.LOG_LIKELIHOODS.value
    )
    rule_images = read_raster("rule_images.tif")
    np.testing.assert_allclose(rule_images, log_likelihoods, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("covariance", "priors", "expected_correct_count"),
    [
        (Covariance.PER_CLASS, Priors.EQUAL, 1714),
        (Covariance.PER_CLASS, Priors.PROPORTIONAL, 1696),
        (Covariance.POOLED, Priors.PROPORTIONAL, 1657),
    ],
)
def test_classify_reproduces_the_statlog_accuracy(
    real_data_directory, covariance, priors, expected_correct_count
):
    directory = real_data_directory / "statlog"
    training_image = directory / "train_36band.tif"
    training_codes = read_raster(directory / "train_labels.tif")
    rois = write_label_points("rois.gpkg", training_codes, training_image)
    train_signatures([training_image], rois, COVARIANCE=covariance.value)
    map_codes = classify_image([directory / "test_36band.tif"], PRIORS=priors.value)
    assert (map_codes == read_raster(directory / "test_labels.tif")).sum() == expected_correct_count


def test_classify_assigns_both_tails_to_the_class_of_larger_variance():
    image = write_raster("image.tif", np.array([[9, 10, 11, 10, 12, 14, 6]], "u1"))
    rois = write_label_points("rois.gpkg", np.array([[1, 1, 1, 2, 2, 2, 0]]), image)
    train_signatures([image], rois, COVARIANCE=Covariance.PER_CLASS.value)
    assert classify_image([image])[0, [1, 2, 6]].tolist() == [1, 1, 2]


def test_classify_writes_only_a_compressed_tiled_geotiff_by_default(scene):
    results = run_algorithm(
        "classify", INPUT=[scene.image], SIGNATURES=scene.signatures, OUTPUT="map.tif"
    )
    assert list(results) == ["OUTPUT"]
    dataset = gdal.Open("map.tif")
    band = dataset.GetRasterBand(1)
    assert dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") == "DEFLATE"
    assert (band.DataType, band.GetBlockSize()) == (gdal.GDT_Byte, [128, 128])
    assert dataset.GetFileList() == ["map.tif", "map.tif.aux.xml"]
    assert band.GetCategoryNames()[1:] == ["1", "2", "3", "4"]
    assert band.GetColorTable().GetColorEntry(1) == (0x11, 0x77, 0x33, 255)


@pytest.mark.parametrize(
    "rule", [Rule.MAHALANOBIS_DISTANCE, Rule.MINIMUM_DISTANCE, Rule.SPECTRAL_ANGLE]
)
def test_distance_rule_selects_the_nearest_class_within_max_distance(scene, rule):
    codes, means, covariances = read_signature_arrays(scene.signatures)
    pixels = scene.pixels.astype(float)
    if rule == Rule.MAHALANOBIS_DISTANCE:
        pooled_covariances = [covariances.mean(axis=0)] * 4
        distances = compute_squared_mahalanobis(pixels, means, pooled_covariances) ** 0.5
    elif rule == Rule.MINIMUM_DISTANCE:
        distances = np.linalg.norm(pixels - means[:, :, None, None], axis=1)
    else:
        norms = np.linalg.norm(means, axis=1)[:, None, None] * np.linalg.norm(pixels, axis=0)
        distances = np.degrees(np.arccos(np.einsum("kb,byx->kyx", means, pixels) / norms))
    expected = codes[distances.argmin(axis=0)]
    assert np.array_equal(classify_scene(scene, RULE=rule.value), expected)

    max_distance = float(np.quantile(distances.min(axis=0), 0.9))
    map_codes = classify_scene(
        scene, RULE=rule.value, MAX_DISTANCE=max_distance, RULE_IMAGES="rule_images.tif"
    )
    assert np.array_equal(map_codes, np.where(distances.min(axis=0) > max_distance, 0, expected))
    if not rule.has_probabilities:
        np.testing.assert_allclose(read_raster("rule_images.tif"), distances, rtol=1e-5)


def test_classify_reads_priors_from_a_table_or_a_file(scene):
    with np.errstate(divide="ignore"):
        expected = predict_codes(
            scene.pixels, *read_signature_arrays(scene.signatures), [0.98, 0.01, 0, 0.01]
        )
    prior_table = [1, 0.98, "3", "0", "", ""]
    map_codes = classify_scene(scene, PRIORS=Priors.GIVEN.value, PRIOR_TABLE=prior_table)
    assert np.array_equal(map_codes, expected)
    Path("priors.txt").write_text("1 .98\n3 0\n")
    map_codes = classify_scene(
        scene, PRIORS=Priors.GIVEN.value, PRIOR_FILE="priors.txt", RULE_IMAGES="rule_images.tif"
    )
    assert np.array_equal(map_codes, expected)
    assert not read_raster("rule_images.tif")[2].any()


def test_estimated_priors_equal_the_class_proportions(scene):
    counts_by_code = {1: 3000, 2: 600, 4: 400}
    pixels = np.hstack(
        [scene.pixels[:, scene.truth == code][:, :count] for code, count in counts_by_code.items()]
    )
    image = write_raster("image.tif", pixels.reshape(5, 40, 100))
    feedback = RecordingProcessingFeedback()
    classify_scene(scene, feedback, INPUT=[image], PRIORS=Priors.ESTIMATED.value)
    log_line = next(line for line in feedback.infos if line.startswith("Priors"))
    priors = [float(entry.split()[-1]) for entry in log_line.split(",")]
    np.testing.assert_allclose(priors, [0.75, 0.15, 0, 0.1], atol=0.01)


def test_class_thresholds_override_the_general_thresholds(scene):
    _, means, covariances = read_signature_arrays(scene.signatures)
    labels = scene.labels.astype(int) - 1
    squared_distances = take_at_labels(
        compute_squared_mahalanobis(scene.pixels, means, covariances), labels
    )
    posteriors = special.softmax(compute_log_likelihoods(scene.pixels, means, covariances), axis=0)
    rejected_mask = stats.chi2.sf(squared_distances, 5) < np.array([0.2, 0.01, 0, 0.01])[labels]
    rejected_mask |= posteriors.max(axis=0) < np.array([0.9, 0.999, 0.9, 0.9])[labels]
    rejected_mask |= squared_distances**0.5 > np.array([np.inf, np.inf, np.inf, 2])[labels]
    class_thresholds = [*(1, 0.2, "", ""), *(2, "", "0,999", ""), *(3, 0, "", ""), *(4, "", "", 2)]
    map_codes = classify_scene(
        scene,
        REJECT_FRACTION=0.01,
        MIN_PROBABILITY=0.9,
        CLASS_THRESHOLDS=class_thresholds,
        AREAS="areas.csv",
    )
    assert np.array_equal(map_codes, np.where(rejected_mask, 0, scene.labels))
    last_row = read_table("areas.csv")[-1]
    assert (last_row["name"], int(last_row["pixels"])) == ("Unclassified", rejected_mask.sum())
    assert read_nodata_value("map.tif") == 255


@pytest.mark.parametrize(
    ("parameters", "error_type", "expected_values"),
    [
        (
            {"RULE": Rule.MINIMUM_DISTANCE.value, "PRIORS": Priors.PROPORTIONAL.value},
            ParameterError,
            ["minimum distance", "PRIORS"],
        ),
        (
            {"RULE": Rule.SPECTRAL_ANGLE.value, "SMOOTHING": 1},
            ParameterError,
            ["spectral angle", "SMOOTHING"],
        ),
        (
            {"RULE": Rule.MINIMUM_DISTANCE.value, "PROBABILITY": "probability.tif"},
            ParameterError,
            ["minimum distance", "PROBABILITY"],
        ),
        ({"PRIORS": Priors.GIVEN.value}, ParameterError, ["PRIOR_TABLE", "PRIOR_FILE"]),
        ({"PRIOR_TABLE": [1, 0.5]}, ParameterError, ["equal"]),
        ({"CLASS_THRESHOLDS": ["lake", 0.1, "", ""]}, ClassError, ['"lake"', "REJECT_FRACTION"]),
        ({"SIGNATURES": "missing.json"}, ReadError, ["missing.json"]),
        ({"INPUT": ["missing.tif"]}, ReadError, ["missing.tif"]),
        ({"INPUT": []}, ParameterError, ["image"]),
        ({"CLOUD_VALUES": "2"}, CloudMaskError, ["CLOUD_VALUES"]),
        ({"CLOUD_BAND": 9}, CloudMaskError, ["band 9"]),
    ],
)
def test_classify_reports_invalid_parameters(scene, parameters, error_type, expected_values):
    with expect_processing_error(error_type, *expected_values):
        classify_scene(scene, **parameters)


def test_mask_restricts_the_map_and_the_areas(scene):
    boxes = [format_box_wkt(10, 20, 50, 30), format_box_wkt(40, 30, 50, 30)]
    mask_path = write_vector("mask.gpkg", boxes)
    inside_mask = rasterize_with_gdal(mask_path, scene.image) >= 0
    map_codes = classify_scene(scene, MASK=mask_path, AREAS="areas.gpkg")
    assert np.array_equal(map_codes, np.where(inside_mask, scene.labels.astype(int), -1))
    table = read_table("areas.gpkg")
    assert list(table[0]) == ["code", "name", "pixels", "hectares", "percent"]
    counts = np.bincount(scene.labels[inside_mask], minlength=5)[1:]
    columns = [[row[name] for row in table] for name in ("pixels", "hectares", "percent")]
    np.testing.assert_allclose(columns, [counts, counts * 0.09, 100 * counts / inside_mask.sum()])


def test_classify_rejects_a_mask_outside_the_image(scene):
    mask_path = write_vector("outside.gpkg", [format_box_wkt(900, 0, 5, 5)])
    with expect_processing_error(GeoreferencingError, "overlap"):
        classify_scene(scene, MASK=mask_path)


def test_partial_pixels_are_classified_from_their_valid_bands(scene):
    codes, means, covariances = read_signature_arrays(scene.signatures)
    pixels, expected = scene.pixels.copy(), scene.labels.astype(int)
    pixels[1, 10:30] = pixels[3:, 20:40] = pixels[:, 100] = 0
    image = write_raster("image.tif", pixels, nodata=0)
    map_codes = classify_scene(
        scene, INPUT=[image], PARTIAL_PIXELS=True, CONFIDENCE="confidence.tif"
    )
    for rows, band_indices in (
        (np.s_[10:20], [0, 2, 3, 4]),
        (np.s_[20:30], [0, 2]),
        (np.s_[30:40], [0, 1, 2]),
    ):
        valid_values = pixels[band_indices, rows]
        moments = means[:, band_indices], covariances[:, band_indices][:, :, band_indices]
        expected[rows] = predict_codes(valid_values, codes, *moments)
        expected_levels = compute_confidence_levels(
            compute_p_values(valid_values, *moments, expected[rows] - 1)
        )
        assert np.array_equal(read_raster("confidence.tif")[rows], expected_levels)
    expected[100] = -1
    assert np.array_equal(map_codes, expected)


@pytest.mark.parametrize("model", [model for model in ModelType if model != ModelType.BEST])
@pytest.mark.parametrize("smoothing", [0, 1])
def test_each_model_supports_every_setting_and_output(scene, model, smoothing):
    pixels = scene.pixels.copy()
    pixels[1, :9] = pixels[:, 60] = 0
    train_signatures([scene.image], scene.rois, MODEL=model.value)
    map_codes = classify_scene(
        scene,
        INPUT=[write_raster("image.tif", pixels, nodata=0)],
        SIGNATURES=SIGNATURE_PATH,
        PARTIAL_PIXELS=True,
        PRIORS=Priors.ESTIMATED.value,
        REJECT_FRACTION=0.05,
        MIN_PROBABILITY=0.3,
        MAX_DISTANCE=9,
        SMOOTHING=smoothing,
        REPORT="report.html",
        **OPTIONAL_RASTERS,
    )
    levels, probabilities, posteriors = map(read_raster, OPTIONAL_RASTERS.values())
    classified_mask, valid_mask = map_codes > 0, map_codes >= 0
    assert not (classified_mask & ((levels > 10) | (probabilities < 0.3))).any()
    assert 0.01 < (map_codes == 0).mean() < 0.15
    assert (map_codes == scene.truth)[classified_mask].mean() > 0.85
    argmax_codes = posteriors.argmax(axis=0) + 1
    assert np.array_equal(argmax_codes[classified_mask], map_codes[classified_mask])
    np.testing.assert_allclose(posteriors.sum(axis=0)[valid_mask], 1, atol=1e-5)
    assert np.isnan(probabilities[60]).all()


def test_smoothing_removes_noise_but_preserves_a_one_pixel_river():
    rng = np.random.default_rng(0)
    true_codes = np.ones((150, 150), int)
    true_codes[:, 75:] = 2
    columns = np.arange(150)
    river_indices = (75 + 30 * np.sin(columns / 30)).astype(int), columns
    true_codes[river_indices] = 3
    means_by_code = np.array([[0, 20, 21.5, 12]] * 2)
    image = write_raster("image.tif", means_by_code[:, true_codes] + rng.normal(size=(2, 150, 150)))
    training_mask = (rng.random(true_codes.shape) < 0.05) | (true_codes == 3)
    train_signatures([image], write_label_points("rois.gpkg", true_codes * training_mask, image))
    assert (classify_image([image], SMOOTHING=0) != true_codes).mean() > 0.1
    smoothed_codes = classify_image([image], SMOOTHING=1)
    assert (smoothed_codes != true_codes).mean() < 0.005
    assert (smoothed_codes[river_indices] == 3).all()


def test_classify_suggests_joint_classification_for_signatures_of_another_date(real_data_directory):
    before_path, after_path, _ = real_datasets.TAIZHOU_PATHS
    training_codes = real_datasets.compute_kmeans_labels(before_path)
    train_signatures([before_path], write_label_points("rois.gpkg", training_codes, before_path))
    for image_path, expected_warning_count in ((before_path, 0), (after_path, 1)):
        feedback = RecordingProcessingFeedback()
        classify_image([image_path], feedback)
        assert len(feedback.warnings) == expected_warning_count
    assert "joint classification" in feedback.warnings[0]


def test_classify_does_not_take_a_scene_of_the_darkest_class_for_a_scale_mismatch():
    pixels = np.random.default_rng(0).normal(1, 0.1, (3, 30, 30)) * np.repeat([20, 900, 3000], 10)
    image = write_raster("image.tif", pixels)
    training_codes = np.tile(np.repeat([1, 2, 3], 10), (30, 1))
    train_signatures([image], write_label_points("rois.gpkg", training_codes, image))
    assert (classify_image([write_raster("sea.tif", pixels[:, :, :10])]) == 1).all()


def test_classify_rejects_an_image_without_valid_pixels(scene):
    image = write_raster("image.tif", scene.pixels * 0)
    with expect_processing_error(NoValidPixelsError, "NODATA"):
        classify_scene(scene, INPUT=[image], SMOOTHING=1, **OPTIONAL_RASTERS)
