"""Accuracy of change detection with default settings, on real and simulated image pairs.

Command-line arguments select benchmarks by their keys in `BENCHMARKS`.
"""

import logging
import sys
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage, special

from measure import print_header, print_row, use_temporary_working_directory
from support import perturbations, real_datasets
from support.gdal_io import (
    format_point_wkt,
    rasterize_with_gdal,
    read_raster,
    read_table,
    write_label_points,
    write_raster,
    write_vector,
)
from support.real_datasets import REAL_DATA_DIRECTORY, compute_change_kappa
from support.synthetic_scenes import SyntheticScene

import maxlik

N_EXAMPLE_PIXELS = 40  # of change, and as many of no change
N_EXAMPLE_DRAWS = 3
IRMAD_ITERATIONS = 20
TWO_MEANS_ITERATIONS = 100
SIMULATED_IMAGE_SIZE = 1000
FROM_CODE_FACTOR = 1000  # a transition's code is from_code × 1000 + to_code
PERTURBATION_NAMES = {
    perturbations.add_sea: "sea",
    perturbations.add_identical_pixels: "identical pixels",
    perturbations.add_flood: "flood",
    perturbations.add_clouds: "cloud",
    perturbations.add_outliers: "outliers",
    perturbations.shift_after_image: "shift",
    perturbations.add_fill_border: "border",
}


def compute_change_map(pair, **options):
    """Return the binary map (n_rows, n_columns) of `detect_change` for `pair` and `options`."""
    image_paths = write_raster("before.tif", pair.before), write_raster("after.tif", pair.after)
    maxlik.detect_change(*image_paths, changed="changed.tif", **options)
    return read_raster("changed.tif")


def train_on_codes(image_path, codes):
    """Return signatures of `image_path`, from the positive `codes` (n_rows, n_columns)."""
    Path("points.gpkg").unlink(missing_ok=True)
    return maxlik.train(image_path, write_label_points("points.gpkg", codes, image_path), "code")


def train_on_clusters(bands):
    """Return signatures of six k-means clusters of `bands` (n_bands, n_rows, n_columns)."""
    image_path = write_raster("clusters.tif", bands)
    return train_on_codes(image_path, real_datasets.compute_kmeans_labels(image_path))


def compute_supervised_kappa(pair, seed, **options):
    """Return kappa on the held-out pixels of `pair`, with example pixels drawn with `seed`."""
    rng = np.random.default_rng(seed)
    ground_truth = pair.ground_truth.copy()
    example_coordinates = [
        rng.permutation(np.argwhere(ground_truth == code))[:N_EXAMPLE_PIXELS] for code in (1, 2)
    ]
    rows, columns = np.vstack(example_coordinates).T
    points = list(map(format_point_wkt, columns, rows))
    Path("examples.gpkg").unlink(missing_ok=True)
    write_vector("examples.gpkg", points, change=ground_truth[rows, columns] - 1)
    ground_truth[rows, columns] = 0
    change_map = compute_change_map(pair, examples="examples.gpkg", **options)
    return compute_change_kappa(ground_truth, change_map)


def compute_irmad_distances(before, after):
    """Return the distances (n_pixels,) of Nielsen's iteratively reweighted MAD (IR-MAD).

    `before` and `after` are (n_bands, n_pixels).
    """
    n_bands, n_pixels = before.shape
    pixels, weights = np.vstack([before, after]), np.ones(n_pixels)
    for _ in range(IRMAD_ITERATIONS):
        covariance = np.cov(pixels, aweights=weights)
        covariance += 1e-6 * np.diag(np.diag(covariance))
        # Canonical correlation analysis, as the SVD of the whitened cross-covariance.
        before_whitening = np.linalg.inv(np.linalg.cholesky(covariance[:n_bands, :n_bands]))
        after_whitening = np.linalg.inv(np.linalg.cholesky(covariance[n_bands:, n_bands:]))
        cross_covariance = before_whitening @ covariance[:n_bands, n_bands:] @ after_whitening.T
        u, correlations, vt = np.linalg.svd(cross_covariance, full_matrices=False)
        centered = pixels - np.average(pixels, axis=1, weights=weights)[:, None]
        mad_variates = np.hstack([u.T @ before_whitening, -vt @ after_whitening]) @ centered
        chi_squares = (mad_variates**2 / (2 - 2 * correlations)[:, None]).sum(axis=0)
        weights = special.chdtrc(len(correlations), chi_squares)
    return np.sqrt(chi_squares)


def compute_two_means_threshold(values):
    """Return the midpoint between the centroids of a k-means clustering of `values` into two."""
    threshold = values.mean()
    for _ in range(TWO_MEANS_ITERATIONS):
        threshold = (values[values <= threshold].mean() + values[values > threshold].mean()) / 2
    return threshold


def compute_baseline_change_map(pair, is_sar):
    """Return a binary change map (n_rows, n_columns) of `pair`, by a two-means threshold.

    The distance is the absolute log ratio of 3 × 3 means if `is_sar`, and otherwise IR-MAD.
    """
    before, after = pair.before.astype(float), pair.after.astype(float)
    if is_sar:
        noise_floor = before.mean() / 100  # the ratio of lower values is noise
        log_before = np.log(ndimage.uniform_filter(before[0], 3) + noise_floor)
        log_after = np.log(ndimage.uniform_filter(after[0], 3) + noise_floor)
        distances = abs(log_before - log_after).ravel()
    else:
        distances = compute_irmad_distances(
            before.reshape(len(before), -1), after.reshape(len(after), -1)
        )
    change_mask = distances > compute_two_means_threshold(distances)
    return change_mask.reshape(pair.ground_truth.shape).astype("u1")


def benchmark_labelled_pairs():
    """Print kappa on each real pair, for the baseline and for maxlik without and with examples."""
    print_header("Pair", "Baseline", "Unsupervised", "With examples")
    kappas_by_pair = []
    for name in real_datasets.OPTICAL_PAIR_NAMES + real_datasets.SAR_PAIR_NAMES:
        pair = real_datasets.load_labelled_pair(name)
        is_sar = name in real_datasets.SAR_PAIR_NAMES
        method = "sar_ratio" if is_sar else "spectral"
        supervised_kappas = [
            compute_supervised_kappa(pair, seed, method=method) for seed in range(N_EXAMPLE_DRAWS)
        ]
        kappas = (
            compute_change_kappa(pair.ground_truth, compute_baseline_change_map(pair, is_sar)),
            compute_change_kappa(pair.ground_truth, compute_change_map(pair, method=method)),
            np.mean(supervised_kappas),
        )
        kappas_by_pair.append(kappas)
        print_row(f"`{name}`", *(f"{kappa:.3f}" for kappa in kappas))
    print_row("Mean", *(f"{kappa:.3f}" for kappa in np.mean(kappas_by_pair, axis=0)))


def benchmark_perturbations():
    """Print kappa on Taizhou under each perturbation, and the change rate in any added columns."""
    print_header("Taizhou with", "Spectral change", "Joint classification", "Added area flagged")
    original_pair = real_datasets.load_labelled_pair("taizhou")
    original_width = original_pair.ground_truth.shape[1]
    signatures = train_on_clusters(original_pair.before)
    pairs_by_name = {"nothing": original_pair}
    for perturb, amount in perturbations.PERTURBATION_CASES:
        name = f"{PERTURBATION_NAMES[perturb]}, {amount}"
        pairs_by_name[name] = perturb(original_pair, amount, np.random.default_rng(0))
    for name, pair in pairs_by_name.items():
        kappa_cells, flagged_texts = [], []
        for options in ({}, {"signatures": signatures}):
            change_map = compute_change_map(pair, **options)
            kappa_cells.append(f"{compute_change_kappa(pair.ground_truth, change_map):.3f}")
            if change_map.shape[1] > original_width:
                flagged_texts.append(f"{(change_map[:, original_width:] == 1).mean():.1%}")
        print_row(name, *kappa_cells, ", ".join(flagged_texts))
    change_map = compute_change_map(original_pair, signatures=signatures, method="comparison")
    kappa = compute_change_kappa(original_pair.ground_truth, change_map)
    print(f"\nPost-classification comparison with the before signatures: kappa {kappa:.3f}")


def benchmark_false_positives():
    """Print the false positive rate between each scene and a copy with other gains and noise."""
    print_header("Unchanged scene", "Spectral change", "Joint classification")
    for scene in (real_datasets.LANDSAT5, real_datasets.SENTINEL2, real_datasets.CHIAPAS):
        before, _ = scene.read_bands()
        rng = np.random.default_rng(0)
        standard_deviations = before.std(axis=(1, 2), keepdims=True)
        gains = rng.uniform(0.7, 1.4, standard_deviations.shape)
        after = before * gains + standard_deviations * rng.normal(1, 0.1, before.shape)
        pair = perturbations.LabelledPair(before, after, None)
        signatures = maxlik.train(scene.image_paths, scene.roi_path, scene.class_field)
        change_maps = compute_change_map(pair), compute_change_map(pair, signatures=signatures)
        cells = (f"{(change_map == 1).mean():.2%}" for change_map in change_maps)
        print_row(f"`{scene.directory_name}`", *cells)


def read_costa_rica_reference(roi_path, image_path):
    """Return the before codes, after codes and folds of `roi_path` on the grid of `image_path`.

    Each is (n_rows, n_columns), and the codes are 0 outside the polygons. The polygons of each
    before class alternate between the folds 0 and 1.
    """
    feature_indices = rasterize_with_gdal(roi_path, image_path)
    rows = read_table(roi_path)
    before_names = [row["class_1986"] for row in rows]
    after_names = [row["class_2001"] for row in rows]
    class_names = sorted(set(before_names))
    # The appended 0 is the code of the feature index -1.
    before_codes = np.array([class_names.index(name) + 1 for name in before_names] + [0])
    after_codes = np.array([class_names.index(name) + 1 for name in after_names] + [0])
    folds = np.array(
        [before_names[:index].count(name) % 2 for index, name in enumerate(before_names)]
    )
    return before_codes[feature_indices], after_codes[feature_indices], folds[feature_indices]


def benchmark_costa_rica():
    """Print the from–to accuracy on Costa Rica, by two-fold cross-validation over its polygons."""
    directory = REAL_DATA_DIRECTORY / "costa_rica"
    before_path, after_path = directory / "L5TSR_1986.tif", directory / "L5TSR_2001.tif"
    before_codes, after_codes, pixel_folds = read_costa_rica_reference(
        directory / "training.gpkg", before_path
    )
    expected_codes = before_codes * FROM_CODE_FACTOR + after_codes
    print_header("`costa_rica`", "From–to accuracy", "On the changed polygons")
    for row_name, method, has_after_signatures in (
        ("Post-classification comparison, signatures per date", "comparison", True),
        ("Joint classification, signatures per date", "joint", True),
        ("Joint classification, before signatures only", "joint", False),
    ):
        correct_mask = np.zeros(pixel_folds.shape, bool)
        for fold in (0, 1):
            train_mask = pixel_folds == fold
            options = {"signatures": train_on_codes(before_path, before_codes * train_mask)}
            if has_after_signatures:
                options["after_signatures"] = train_on_codes(after_path, after_codes * train_mask)
            maxlik.detect_change(before_path, after_path, "output.tif", method=method, **options)
            correct_mask |= ~train_mask & (read_raster("output.tif") == expected_codes)
        overall_accuracy = correct_mask[before_codes > 0].mean()
        change_accuracy = correct_mask[before_codes != after_codes].mean()
        print_row(row_name, f"{overall_accuracy:.1%}", f"{change_accuracy:.1%}")


def benchmark_sentinel1_forest():
    """Print the detection and false positive rates at reference points of forest disturbance."""
    directory = REAL_DATA_DIRECTORY / "sentinel1_forest"
    image_paths, reference_path = sorted(directory.glob("*.tif")), directory / "reference.gpkg"
    feature_indices = rasterize_with_gdal(reference_path, image_paths[0])
    point_mask = feature_indices >= 0
    has_disturbance_date = np.array([bool(row["date"]) for row in read_table(reference_path)])
    disturbed_mask = has_disturbance_date[feature_indices[point_mask]]

    maxlik.detect_change(*image_paths, changed="changed.tif")
    difference = read_raster(image_paths[1]) - read_raster(image_paths[0])
    distances = np.hypot(*ndimage.uniform_filter(difference, (1, 3, 3)))
    baseline_mask = distances > compute_two_means_threshold(distances)
    print_header("`sentinel1_forest`", "Detection rate", "False positive rate")
    for row_name, change_mask in (
        ("Difference of 3 × 3 means, with a two-means threshold", baseline_mask),
        ("Automatic (SAR ratio)", read_raster("changed.tif") == 1),
    ):
        detected_mask = change_mask[point_mask]
        detection_rate = detected_mask[disturbed_mask].mean()
        false_positive_rate = detected_mask[~disturbed_mask].mean()
        print_row(row_name, f"{detection_rate:.1%}", f"{false_positive_rate:.1%}")


def benchmark_simulated_pair():
    """Print the from–to error rate of both supervised methods on a simulated pair."""
    scene = SyntheticScene(SIMULATED_IMAGE_SIZE)
    before_path = scene.write_image("before.tif")
    signatures = maxlik.train(before_path, scene.write_rois("rois.gpkg"), "code")
    before_codes = scene.build_ground_truth()
    scene.simulate_change()
    after_path = scene.write_image("after.tif")
    expected_codes = before_codes * FROM_CODE_FACTOR + scene.build_ground_truth()
    print_header("Simulated", "From–to error rate")
    for row_name, method in (
        ("Post-classification comparison", "comparison"),
        ("Joint classification", "joint"),
    ):
        maxlik.detect_change(
            before_path, after_path, "output.tif", signatures=signatures, method=method
        )
        print_row(row_name, f"{(read_raster('output.tif') != expected_codes).mean():.3%}")


BENCHMARKS = {
    "pairs": benchmark_labelled_pairs,
    "perturbed": benchmark_perturbations,
    "unchanged": benchmark_false_positives,
    "costa_rica": benchmark_costa_rica,
    "sentinel1_forest": benchmark_sentinel1_forest,
    "simulated": benchmark_simulated_pair,
}


def run_benchmark(names):
    """Run the `BENCHMARKS` that are in `names`."""
    gdal.UseExceptions()
    logging.disable()
    for name, benchmark in BENCHMARKS.items():
        if name in names:
            benchmark()
            print()


if __name__ == "__main__":
    if not REAL_DATA_DIRECTORY.exists():
        sys.exit(f"The real scenes are not in {REAL_DATA_DIRECTORY}. See docs/accuracy.md.")
    with use_temporary_working_directory():
        run_benchmark(sys.argv[1:] or BENCHMARKS)
