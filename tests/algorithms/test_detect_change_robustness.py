"""Change detection despite clouds, shifts, scene-wide change and other perturbations."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from support import perturbations, real_datasets
from support.change_detection import run_change_detection
from support.gdal_io import (
    format_box_wkt,
    read_class_codes,
    read_class_names,
    read_raster,
    read_table,
    write_label_points,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback
from support.real_datasets import compute_change_kappa, compute_kappa
from support.synthetic_pairs import (
    CHANGED_REGION,
    add_speckle,
    simulate_acquisition,
    simulate_class_map,
    simulate_optical_pair,
    simulate_reflectance,
)

import maxlik
from maxlik.ml_plugin.common.errors import ChangeDetectionError
from maxlik.ml_plugin.common.options import Method
from maxlik.ml_plugin.core.change.sample_weights import UncorrelatedImagesError

OUTLIER_CLASS_NAME = "Unlike any class"  # stored in users' maps


def detect_change_mask(before_pixels, after_pixels, feedback=None, **parameters):
    """Return the change mask (n_rows, n_columns) of two images (n_bands, n_rows, n_columns)."""
    paths = write_raster("before.tif", before_pixels), write_raster("after.tif", after_pixels)
    return run_change_detection(*paths, feedback, **parameters) == 1


def train_signatures(pixels, codes):
    """Train on 2 % of `pixels`, whose classes are `codes`, and return the signatures' path."""
    training_mask = np.random.default_rng(0).random(codes.shape) < 0.02
    image = write_raster("training.tif", pixels)
    rois = write_label_points("rois.gpkg", codes * training_mask, image)
    maxlik.train(image, rois, "code", "signatures.json")
    return "signatures.json"


@pytest.mark.usefixtures("real_data_directory")
@pytest.mark.parametrize(("perturb", "amount"), perturbations.PERTURBATION_CASES)
def test_taizhou_accuracy_is_robust_to_each_perturbation(perturb, amount):
    original_pair = real_datasets.load_labelled_pair("taizhou")
    pair = perturb(original_pair, amount, np.random.default_rng(0))
    image = write_raster("training.tif", original_pair.before)
    rois = write_label_points("rois.gpkg", real_datasets.compute_kmeans_labels(image), image)
    maxlik.train(image, rois, "code", "signatures.json")
    for signatures in (None, "signatures.json"):
        change_mask = detect_change_mask(pair.before, pair.after, SIGNATURES=signatures)
        assert compute_change_kappa(pair.ground_truth, change_mask) > 0.92
        appended_columns = change_mask[:, original_pair.ground_truth.shape[1] :]
        if appended_columns.size and perturb is perturbations.add_flood:
            assert appended_columns.mean() > 0.85
        elif appended_columns.size:
            assert appended_columns.mean() < 0.02


@pytest.mark.parametrize("changed_fraction", [0.3, 0.55, 0.8])
def test_joint_classification_detects_the_conversion_of_much_of_a_class(changed_fraction):
    before_codes, after_codes = simulate_class_map(), simulate_class_map()
    rows, columns = np.nonzero(before_codes == 1)
    n_changed = int(changed_fraction * len(rows))
    after_codes[rows[:n_changed], columns[:n_changed]] = 2
    before = simulate_acquisition(simulate_reflectance(before_codes), seed=1)
    after = simulate_acquisition(simulate_reflectance(after_codes), seed=2, gain=1.2)
    detect_change_mask(before, after, SIGNATURES=train_signatures(before, before_codes))
    assert (read_raster("change.tif") == before_codes * 1000 + after_codes).mean() > 0.998


@pytest.mark.parametrize(("date_index", "name_column"), [(0, "from_name"), (1, "to_name")])
def test_an_unmasked_cloud_gets_the_outlier_class_and_is_reported(date_index, name_column):
    *images, true_change_mask = simulate_optical_pair()
    signatures = train_signatures(images[0], simulate_class_map())
    cloud_region = np.s_[120:160, 20:70]
    cloud_pixels = simulate_acquisition(np.full((4, 40, 50), 7000), seed=5)
    images[date_index][(slice(None), *cloud_region)] = cloud_pixels
    true_change_mask[cloud_region] = True
    feedback = RecordingProcessingFeedback()
    change_mask = detect_change_mask(
        *images, feedback, SIGNATURES=signatures, TRANSITIONS="table.csv", REPORT="report.html"
    )
    assert (change_mask == true_change_mask).mean() > 0.998
    outlier_rows = [
        row for row in read_table("table.csv") if row[name_column] == OUTLIER_CLASS_NAME
    ]
    assert sum(int(row["pixels"]) for row in outlier_rows) == 2000
    names_by_code = read_class_names("change.tif")
    cloud_codes = np.unique(read_raster("change.tif")[cloud_region])
    assert all(OUTLIER_CLASS_NAME in names_by_code[code] for code in cloud_codes)
    assert OUTLIER_CLASS_NAME in feedback.text
    assert "Hectares of outliers" in Path("report.html").read_text("utf-8")


def test_an_unmasked_cloud_neither_becomes_water_nor_affects_clear_pixels(real_data_directory):
    before, after = sorted((real_data_directory / "landsat7_chiapas").glob("*.gtif"))
    signatures = maxlik.train(before, real_datasets.CHIAPAS.roi_path, "class", bands="1-6")
    masked_after = maxlik.Image(after, clouds=maxlik.Clouds(band=8, values="2,4"))
    maxlik.detect_change(before, masked_after, signatures=signatures, after_map="masked.tif")
    maxlik.detect_change(before, after, signatures=signatures, after_map="unmasked.tif")
    masked_codes, unmasked_codes = read_class_codes("masked.tif"), read_class_codes("unmasked.tif")
    assert (unmasked_codes == masked_codes)[masked_codes >= 0].mean() > 0.95
    cloud_mask = read_raster(after)[7] == 4
    codes_by_name = {name: code for code, name in read_class_names("unmasked.tif").items()}
    assert (unmasked_codes[cloud_mask] == codes_by_name["water"]).mean() < 0.04


def test_identical_pixels_are_unchanged_although_the_other_pixels_differ_in_gain():
    before, after, true_change_mask = simulate_optical_pair()
    after[:, 140:] = before[:, 140:]
    for signatures in (None, train_signatures(before, simulate_class_map())):
        change_mask = detect_change_mask(before, after, SIGNATURES=signatures)
        assert not change_mask[140:].any()
        assert change_mask[true_change_mask].mean() > 0.98


@pytest.mark.parametrize("burnt_fraction", [0.55, 1])
def test_a_burn_of_most_of_a_class_is_not_treated_as_seasonal(burnt_fraction):
    before, after, _ = simulate_optical_pair()
    class_mask = simulate_class_map() == 1
    pixel_ranks = np.cumsum(class_mask).reshape(class_mask.shape)
    burn_mask = class_mask & (pixel_ranks <= burnt_fraction * class_mask.sum())
    after[:, burn_mask] = simulate_acquisition(np.full((4, burn_mask.sum()), 300), seed=3)
    detect_change_mask(before, after, SIGNATURES=train_signatures(before, simulate_class_map()))
    assert (read_raster("change.tif")[burn_mask] == 1000).mean() > 0.98


def test_a_shift_is_corrected_and_logged_unless_align_is_off():
    before, after, true_change_mask = simulate_optical_pair()
    shifted_after = ndimage.shift(after, (0, 2, -1), mode="nearest")
    feedback = RecordingProcessingFeedback()
    assert (detect_change_mask(before, shifted_after, feedback) != true_change_mask).mean() < 0.01
    assert "-1 columns and +2 rows" in feedback.text
    unaligned_mask = detect_change_mask(before, shifted_after, ALIGN=False)
    assert (unaligned_mask != true_change_mask).mean() > 0.05


def test_change_is_detected_inside_a_mask_without_unchanged_pixels():
    before, after, _ = simulate_optical_pair()
    mask_path = write_vector("mask.gpkg", [format_box_wkt(60, 40, 40, 40)])
    assert detect_change_mask(before, after, MASK=mask_path)[CHANGED_REGION].all()


@pytest.mark.usefixtures("real_data_directory")
@pytest.mark.parametrize("pair_name", ["yellow_river_a", "sulzberger"])
@pytest.mark.parametrize("flood_fraction", [0.2, 0.5])
def test_a_low_contrast_flood_does_not_raise_the_sar_threshold(pair_name, flood_fraction):
    original_pair = real_datasets.load_labelled_pair(pair_name)
    land_pixels = original_pair.copy_before_columns(flood_fraction)
    amplitude_speckle = np.sqrt(add_speckle(np.ones(land_pixels.shape), seed=0))
    water_pixels = np.percentile(original_pair.before, 8) * amplitude_speckle
    pair = original_pair.with_extra_columns(land_pixels, water_pixels.astype(land_pixels.dtype))
    change_mask = detect_change_mask(pair.before, pair.after, METHOD=Method.SAR_RATIO.value)
    assert compute_change_kappa(pair.ground_truth, change_mask) > 0.75
    assert change_mask[:, original_pair.ground_truth.shape[1] :].mean() > 0.7


@pytest.mark.parametrize("side", [1, 2, 3])
def test_an_image_with_too_few_pixels_is_rejected(side):
    before, after, _ = simulate_optical_pair()
    with expect_processing_error(ChangeDetectionError, "BEFORE", "valid pixels"):
        detect_change_mask(before[:, :side, :side], after[:, :side, :side])


def test_uncorrelated_images_are_rejected_without_examples():
    before, after = (simulate_reflectance(simulate_class_map(seed), seed) for seed in (1, 2))
    with expect_processing_error(UncorrelatedImagesError, "EXAMPLES"):
        detect_change_mask(before, after)
    assert not Path("change.tif").exists()


def test_change_in_an_unselected_band_is_ignored():
    before, after, true_change_mask = simulate_optical_pair()
    after[3, 150:190, 100:160] += 1500
    assert detect_change_mask(before, after)[150:190, 100:160].all()
    assert (detect_change_mask(before, after, BANDS="1-3") != true_change_mask).mean() < 0.01


@pytest.mark.parametrize("n_bands", [1, 2])
def test_the_automatic_method_selects_sar_ratio_for_speckled_images(n_bands):
    backscatter = np.exp(simulate_reflectance(simulate_class_map(), n_bands=n_bands) / 900) / 50
    true_change_mask = np.zeros(backscatter.shape[1:], bool)
    true_change_mask[CHANGED_REGION] = True
    before = add_speckle(backscatter, seed=1)
    after = add_speckle(backscatter / (1 + 7 * true_change_mask), seed=2)
    feedback = RecordingProcessingFeedback()
    change_mask = detect_change_mask(before, after, feedback)
    assert f"{Method.SAR_RATIO.full_name} (selected automatically)" in feedback.text
    assert compute_kappa(change_mask, true_change_mask) > 0.93


def test_the_automatic_method_rejects_a_coarsely_quantized_band_as_ambiguous():
    before, after, _ = simulate_optical_pair()
    with expect_processing_error(ChangeDetectionError, "METHOD", "class map or an image"):
        detect_change_mask((before[0] // 50).astype("u1"), (after[0] // 70).astype("u1"))


def test_carried_signatures_give_consistent_maps_of_the_middle_date():
    initial_codes, middle_codes, final_codes = (simulate_class_map() for _ in range(3))
    middle_codes[:40], final_codes[:40], final_codes[160:] = 1, 1, 2
    images = [
        simulate_acquisition(
            simulate_reflectance(codes), seed=index, gain=1 + index / 3, offset=200 * index
        )
        for index, codes in enumerate((initial_codes, middle_codes, final_codes))
    ]
    detect_change_mask(
        *images[:2],
        SIGNATURES=train_signatures(images[0], initial_codes),
        AFTER_MAP="middle_1.tif",
        CARRIED_SIGNATURES="middle.json",
    )
    detect_change_mask(*images[1:], SIGNATURES="middle.json", BEFORE_MAP="middle_2.tif")
    assert (read_raster("middle_1.tif") == read_raster("middle_2.tif")).mean() > 0.999
    assert (read_raster("change.tif") == middle_codes * 1000 + final_codes).mean() > 0.998
