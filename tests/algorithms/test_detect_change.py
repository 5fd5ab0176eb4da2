"""Each change detection method on images, through Processing."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support import real_datasets, reference_classifier
from support.change_detection import run_change_detection
from support.gdal_io import read_raster, write_label_points, write_raster
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm
from support.real_datasets import compute_change_kappa, compute_kappa
from support.synthetic_scenes import SyntheticScene

from maxlik.ml_plugin.common.errors import ChangeDetectionError, ClassError, ParameterError
from maxlik.ml_plugin.common.options import Method, ModelType


def train_signatures(image, rois, field="code", output="signatures.json", **parameters):
    """Train on `rois` in `image`, and return the path `output` of the signatures."""
    run_algorithm("train", INPUT=[image], ROIS=rois, FIELD=field, OUTPUT=output, **parameters)
    return output


def compare_arrays(before_pixels, after_pixels):
    """Return the automatic method's change mask of two images (n_bands, n_rows, n_columns)."""
    paths = write_raster("before.tif", before_pixels), write_raster("after.tif", after_pixels)
    return run_change_detection(*paths)


@pytest.fixture
def true_transition_codes():
    """Write before.tif, after.tif and signatures.json, and return the true from-to codes."""
    scene = SyntheticScene(240, parcel_size=20)
    scene.write_image("before.tif")
    before_codes = scene.build_ground_truth()
    train_signatures("before.tif", scene.write_rois("rois.gpkg", 6))
    scene.simulate_change()
    scene.write_image("after.tif")
    return before_codes * 1000 + scene.build_ground_truth()


@pytest.mark.parametrize(
    ("raster_type", "parameters", "error_type", "expected_values"),
    [
        ("single_band", {}, ChangeDetectionError, ["input.tif", "METHOD"]),
        ("multiband", {"METHOD": Method.COMPARISON.value}, ClassError, ["input.tif", "5 bands"]),
        ("multiband", {"METHOD": Method.JOINT.value}, ParameterError, ["METHOD", "SIGNATURES"]),
        ("class_map", {"SHOW": "9 > 1"}, ClassError, ["SHOW", '"9"']),
        ("constant", {}, ChangeDetectionError, ["BEFORE", "constant"]),
    ],
)
def test_detect_change_rejects_inputs_that_the_method_cannot_compare(
    scene, raster_type, parameters, error_type, expected_values
):
    arrays_by_type = {
        "single_band": scene.pixels[0],
        "multiband": scene.pixels,
        "class_map": scene.labels,
        "constant": np.ones_like(scene.pixels),
    }
    path = write_raster("input.tif", arrays_by_type[raster_type])
    with expect_processing_error(error_type, *expected_values):
        run_change_detection(path, path, **parameters)


@pytest.mark.usefixtures("true_transition_codes")
def test_comparison_of_images_equals_comparison_of_their_class_maps():
    feedback = RecordingProcessingFeedback()
    results = run_algorithm(
        "detectchange",
        feedback,
        BEFORE=["before.tif"],
        AFTER=["after.tif"],
        SIGNATURES="signatures.json",
        METHOD=Method.COMPARISON.value,
        OUTPUT="change.tif",
        PROBABILITY="probability.tif",
    )
    signature_arrays = reference_classifier.read_signature_arrays("signatures.json")
    before_codes, after_codes = (
        reference_classifier.predict_codes(read_raster(path), *signature_arrays)
        for path in ("before.tif", "after.tif")
    )
    assert np.array_equal(read_raster("change.tif"), before_codes * 1000 + after_codes)
    assert list(results) == ["OUTPUT"]
    assert not Path("probability.tif").exists()
    assert any("PROBABILITY" in warning for warning in feedback.warnings)


@pytest.mark.parametrize(("smoothing", "error_reduction"), [(0, 2), (1, 10)])
def test_joint_classification_has_fewer_errors_than_comparison_and_consistent_outputs(
    true_transition_codes, smoothing, error_reduction
):
    run_change_detection(
        "before.tif", "after.tif", SIGNATURES="signatures.json", METHOD=Method.COMPARISON.value
    )
    comparison_error_rate = (read_raster("change.tif") != true_transition_codes).mean()
    change_flags = run_change_detection(
        "before.tif",
        write_raster("rescaled.tif", read_raster("after.tif") * 1e-4 + 0.05),
        SIGNATURES="signatures.json",
        SMOOTHING=smoothing,
        PROBABILITY="probability.tif",
        BEFORE_MAP="before_map.tif",
        AFTER_MAP="after_map.tif",
    )
    transition_codes = read_raster("change.tif")
    joint_error_rate = (transition_codes != true_transition_codes).mean()
    assert joint_error_rate < comparison_error_rate / error_reduction
    before_codes, after_codes = read_raster("before_map.tif"), read_raster("after_map.tif")
    assert np.array_equal(transition_codes, before_codes.astype(int) * 1000 + after_codes)
    assert np.array_equal(change_flags, before_codes != after_codes)
    assert np.array_equal(change_flags, read_raster("probability.tif") > 0.5)


def test_joint_classification_supports_other_bands_and_classes_on_the_after_date(
    true_transition_codes,
):
    before_codes, after_codes = np.divmod(true_transition_codes, 1000)
    after_codes[after_codes == 8] = 20
    after = write_raster("five_bands.tif", read_raster("after.tif")[1:])
    rois = write_label_points("after.gpkg", after_codes * (np.arange(240) % 10 == 0), after)
    run_change_detection(
        "before.tif",
        after,
        SIGNATURES="signatures.json",
        AFTER_SIGNATURES=train_signatures(after, rois, output="after.json"),
        REPORT="report.html",
    )
    assert (read_raster("change.tif") == before_codes * 1000 + after_codes).mean() > 0.995


def test_joint_classification_ignores_the_seasonal_change_of_one_class(scene):
    after_pixels = scene.pixels + np.random.default_rng(0).normal(0, 15, scene.pixels.shape)
    after_pixels[3, scene.truth == 2] += 900
    after = write_raster("after.tif", after_pixels)
    assert run_change_detection(scene.image, after, SIGNATURES=scene.signatures).mean() < 0.005


@pytest.mark.parametrize(
    "model", [ModelType.MIXTURE, ModelType.STUDENT, ModelType.GAMMA, ModelType.FISHER]
)
def test_joint_classification_supports_each_model(model):
    rng = np.random.default_rng(0)
    before_codes = rng.integers(1, 4, (8, 8)).repeat(20, 0).repeat(20, 1)
    after_codes = np.where(np.arange(160) < 20, before_codes % 3 + 1, before_codes)
    for path, codes, gain in (("before.tif", before_codes, 1), ("after.tif", after_codes, 1.7)):
        write_raster(path, gain * 3.0**codes * rng.gamma(20, 1 / 20, (2, 160, 160)))
    training_mask = rng.random(before_codes.shape) < 0.05
    rois = write_label_points("rois.gpkg", before_codes * training_mask, "before.tif")
    signatures = train_signatures("before.tif", rois, MODEL=model.value)
    run_change_detection("before.tif", "after.tif", SIGNATURES=signatures)
    assert (read_raster("change.tif") == before_codes * 1000 + after_codes).mean() > 0.99


@pytest.mark.usefixtures("real_data_directory")
def test_spectral_and_joint_methods_agree_with_the_taizhou_reference():
    before, after, reference_path = real_datasets.TAIZHOU_PATHS
    reference = read_raster(reference_path)
    spectral_flags = run_change_detection(before, after, REPORT="report.html")
    assert compute_change_kappa(reference, spectral_flags) >= 0.95
    rois = write_label_points("rois.gpkg", real_datasets.compute_kmeans_labels(before), before)
    joint_flags = run_change_detection(before, after, SIGNATURES=train_signatures(before, rois))
    assert compute_change_kappa(reference, joint_flags) >= 0.92


@pytest.mark.usefixtures("real_data_directory")
def test_sar_ratio_agrees_with_the_ottawa_reference():
    before, after, reference_path = real_datasets.OTTAWA_PATHS
    change_flags = run_change_detection(before, after, METHOD=Method.SAR_RATIO.value)
    assert compute_change_kappa(read_raster(reference_path) + 1, change_flags) >= 0.92


@pytest.mark.usefixtures("real_data_directory")
@pytest.mark.parametrize(
    "dataset", [real_datasets.LANDSAT5, real_datasets.SENTINEL2, real_datasets.CHIAPAS]
)
@pytest.mark.parametrize("distortion", ["none", "noise", "saturation"])
def test_a_distorted_copy_of_an_image_has_no_change(dataset, distortion):
    rng = np.random.default_rng(1)
    before_pixels = after_pixels = dataset.read_bands()[0]
    if distortion != "none":
        band_sigmas = before_pixels.std(axis=(1, 2), keepdims=True)
        gains = rng.uniform(0.7, 1.4, band_sigmas.shape)
        after_pixels = before_pixels * gains + band_sigmas * rng.normal(1, 0.1, before_pixels.shape)
    if distortion == "saturation":
        saturation_limits = np.quantile(after_pixels, 0.95, axis=(1, 2), keepdims=True)
        after_pixels = np.minimum(after_pixels, saturation_limits)
    template = gdal.Open(str(dataset.image_paths[0]))
    georeferencing = {"transform": template.GetGeoTransform(), "crs": template.GetProjection()}
    before = write_raster("before.tif", before_pixels, **georeferencing)
    after = write_raster("after.tif", after_pixels, **georeferencing)
    signatures = train_signatures(before, dataset.roi_path, dataset.class_field)
    assert run_change_detection(before, after).mean() < 0.005
    assert run_change_detection(before, after, SIGNATURES=signatures).mean() < 0.005


@pytest.mark.parametrize("method", [Method.JOINT, Method.SPECTRAL, Method.SAR_RATIO])
@pytest.mark.parametrize("smoothing", [0, 1])
def test_identical_images_have_no_change(scene, method, smoothing):
    parameters = {"SIGNATURES": scene.signatures, "METHOD": method.value, "SMOOTHING": smoothing}
    assert not run_change_detection(scene.image, scene.image, **parameters).any()


def test_masked_clouds_are_nodata(real_data_directory):
    before, after = sorted((real_data_directory / "landsat7_chiapas").glob("*.gtif"))
    cloud_mask = np.isin(read_raster(after)[7], (2, 4))
    for signatures in (train_signatures(before, real_datasets.CHIAPAS.roi_path, "class"), None):
        change_flags = run_change_detection(
            before, after, SIGNATURES=signatures, AFTER_CLOUD_BAND=8, AFTER_CLOUD_VALUES="2,4"
        )
        assert np.array_equal(change_flags < 0, cloud_mask)


def test_spectral_change_tolerates_a_zero_border_a_constant_band_and_identical_pixels(scene):
    before_pixels = np.concatenate([scene.pixels, np.zeros_like(scene.pixels[:1])])
    after_pixels = before_pixels.copy()
    after_pixels[:, 20:40, 20:40] = before_pixels[[1, 2, 3, 4, 0, 5], 20:40, 20:40]
    after_pixels[:, 100:] = 0
    expected_flags = np.zeros((120, 120), int)
    expected_flags[20:40, 20:40], expected_flags[100:] = 1, -1
    assert np.array_equal(compare_arrays(before_pixels, after_pixels), expected_flags)


def test_spectral_change_supports_200_bands():
    scene = SyntheticScene(100, n_bands=200, n_classes=4, parcel_size=25)
    before_pixels = scene.generate_pixels()
    after_pixels = 1.2 * before_pixels + scene.rng.normal(0, 20, before_pixels.shape)
    after_pixels[:, :25, :25] = after_pixels[::-1, :25, :25]
    change_flags = compare_arrays(before_pixels, after_pixels)
    assert change_flags[:25, :25].all()
    assert change_flags.mean() < 0.07


def test_spectral_change_is_robust_to_one_extreme_value(scene):
    before_pixels = scene.pixels.astype("f4")
    after_pixels = before_pixels + np.random.default_rng(0).normal(0, 20, before_pixels.shape)
    after_pixels[2, 20:40, 20:40] += 600
    before_pixels[0, 100, 100] = 1e20
    change_flags = compare_arrays(before_pixels, after_pixels)
    assert change_flags[20:40, 20:40].all()
    assert change_flags.sum() < 500


@pytest.mark.parametrize("n_looks", [1, 5])
@pytest.mark.parametrize(
    "convert_intensity",
    [
        pytest.param(lambda intensity: intensity, id="intensity"),
        pytest.param(lambda intensity: 10 * np.log10(intensity), id="decibels"),
        pytest.param(lambda intensity: np.floor(intensity * 900), id="quantized"),
    ],
)
def test_sar_ratio_separates_change_from_speckle(n_looks, convert_intensity):
    rng = np.random.default_rng(0)
    true_change_mask = np.zeros((200, 200), bool)
    true_change_mask[30:90, 40:120] = True
    backscatter = 0.1 * np.exp(rng.normal(0, 0.6, (10, 10))).repeat(20, 0).repeat(20, 1)
    gains_by_path = {
        "before.tif": 1,
        "no_change.tif": 1.2,
        "after.tif": np.where(true_change_mask, 0.15, 1.2),
    }
    for path, gain in gains_by_path.items():
        speckle = rng.gamma(n_looks, 1 / n_looks, backscatter.shape)
        write_raster(path, convert_intensity(backscatter * gain * speckle))
    method = Method.SAR_RATIO.value
    change_flags = run_change_detection("before.tif", "after.tif", METHOD=method)
    assert compute_kappa(change_flags == 1, true_change_mask) > 0.93
    assert run_change_detection("before.tif", "no_change.tif", METHOD=method).mean() < 0.005


def test_sar_ratio_treats_a_wide_zero_border_as_nodata_unless_keep_fill_is_set():
    rng = np.random.default_rng(0)
    true_change_mask = np.zeros((200, 300), bool)
    true_change_mask[50:100, 20:80] = True
    border_mask = np.broadcast_to(np.arange(300) >= 110, true_change_mask.shape)
    for path, gain in (("before.tif", 1), ("after.tif", np.where(true_change_mask, 30, 3))):
        write_raster(path, gain * rng.gamma(4, 1 / 4, border_mask.shape) * ~border_mask)
    method = Method.SAR_RATIO.value
    change_flags = run_change_detection("before.tif", "after.tif", METHOD=method)
    assert np.array_equal(change_flags < 0, border_mask)
    assert compute_kappa(change_flags == 1, true_change_mask) > 0.93
    change_flags = run_change_detection("before.tif", "after.tif", METHOD=method, KEEP_FILL=True)
    assert not change_flags[border_mask].any()
