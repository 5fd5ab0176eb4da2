"""Overall accuracy on held-out ROIs and at class boundaries, compared with a random forest.

The command-line argument is the number of extra repetitions with shuffled ROIs.
"""

import runpy
import sys
from typing import NamedTuple

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from measure import measure_seconds, print_header, print_row, use_temporary_working_directory
from support import EXAMPLE_DATA_DIRECTORY, PROJECT_ROOT, qgis_app, real_datasets
from support.gdal_io import rasterize_with_gdal, read_raster, write_label_points
from support.product_assertions import write_raster_like

from maxlik.ml_plugin.common.options import Covariance, NeighbourhoodUse

SCENES = (
    real_datasets.LANDSAT5,
    real_datasets.SENTINEL2,
    real_datasets.CHIAPAS,
    real_datasets.CAROLINA,
    real_datasets.INDIAN_PINES,
    real_datasets.POTSDAM,
    real_datasets.COSTA_RICA,
)
MAX_FOREST_TRAINING_PIXELS = 4000
MAJORITY_FILTER_SIZE = 5
CHECKERBOARD_BLOCK_SIZE = 16
ADDED_NOISE_SIGMA = 12


class Split(NamedTuple):
    """A train/test split of an image.

    `roi_parameters` are the parameters of `train` that specify the training data. `train_codes`
    and `test_codes` (n_rows, n_columns) are positive at the training and test pixels.
    """

    image_paths: list
    roi_parameters: dict
    train_codes: np.ndarray
    test_codes: np.ndarray


def get_configurations():
    """Return the parameters of `train` and of `classify` for each column of the tables."""
    train_defaults = qgis_app.get_gui_default_overrides("train")
    classify_defaults = qgis_app.get_gui_default_overrides("classify")
    return {
        "Standard maximum likelihood": (
            {**train_defaults, "COVARIANCE": Covariance.PER_CLASS.value},
            classify_defaults,
        ),
        "Script defaults": ({}, {}),
        "No spatial context": (
            {**train_defaults, "NEIGHBOURHOOD": NeighbourhoodUse.NONE.value},
            {**classify_defaults, "SMOOTHING": 0},
        ),
        "Dialog defaults": (train_defaults, classify_defaults),
    }


def build_splits(scene, seed):
    """Return the list of splits of `scene` for `seed`, by the protocol in docs/accuracy.md."""
    if scene == real_datasets.INDIAN_PINES:
        return [build_random_pixel_split(scene, seed)]
    if scene == real_datasets.POTSDAM:
        return list(iter_checkerboard_splits(scene))
    return list(iter_feature_splits(scene, seed))


def build_random_pixel_split(scene, seed):
    """Return a split of `scene` that trains on a tenth of each class, drawn with `seed`."""
    codes = read_raster(scene.roi_path)
    train_codes = real_datasets.sample_training_labels(codes, seed)
    points_path = write_label_points(f"points{seed}.gpkg", train_codes, scene.image_paths[0])
    roi_parameters = {"ROIS": points_path, "FIELD": "code"}
    return Split(scene.image_paths, roi_parameters, train_codes, codes - train_codes)


def iter_checkerboard_splits(scene):
    """Yield two checkerboard folds of the label raster of `scene`, with a mosaic on its grid."""
    dataset = gdal.Open(str(scene.roi_path))
    codes = dataset.ReadAsArray()
    left, pixel_size, _, top, *_ = dataset.GetGeoTransform()
    right, bottom = left + pixel_size * dataset.RasterXSize, top - pixel_size * dataset.RasterYSize
    tile_paths = list(map(str, scene.image_paths))
    mosaic = gdal.BuildVRT("", tile_paths, outputBounds=(left, bottom, right, top))
    gdal.Translate("mosaic.tif", mosaic)
    pixel_folds = (np.indices(codes.shape) // CHECKERBOARD_BLOCK_SIZE).sum(axis=0) % 2
    for fold in (0, 1):
        train_codes = codes * (pixel_folds == fold)
        labels_path = write_raster_like(f"fold{fold}.tif", train_codes, scene.roi_path, nodata=0)
        yield Split(["mosaic.tif"], {"LABELS": labels_path}, train_codes, codes - train_codes)


def iter_feature_splits(scene, seed):
    """Yield two folds of the ROIs of `scene`, between which each class's features alternate.

    The features are in file order if `seed` is 0, and otherwise shuffled.
    """
    dataset = ogr.Open(str(scene.roi_path))
    features = list(dataset.GetLayer())
    feature_ids = np.array([feature.GetFID() for feature in features])
    class_values = [feature[scene.class_field] for feature in features]
    feature_labels = np.unique(class_values, return_inverse=True)[1]
    has_class_names = isinstance(class_values[0], str)
    feature_codes = feature_labels + 1 if has_class_names else np.array(class_values, int)

    feature_folds, rng = np.zeros(len(features), int), np.random.default_rng(seed)
    for label in np.unique(feature_labels):
        member_indices = np.flatnonzero(feature_labels == label)
        if seed:
            member_indices = rng.permutation(member_indices)
        feature_folds[member_indices] = np.arange(len(member_indices)) % 2

    feature_indices = rasterize_with_gdal(scene.roi_path, scene.image_paths[0])
    _, valid_mask = scene.read_bands()
    codes = np.where((feature_indices >= 0) & valid_mask, feature_codes[feature_indices], 0)
    for fold in (0, 1):
        roi_path = f"{scene.directory_name}{seed}{fold}.gpkg"
        id_list = ",".join(map(str, feature_ids[feature_folds == fold]))
        gdal.VectorTranslate(roi_path, str(scene.roi_path), where=f"FID IN ({id_list})")
        train_codes = codes * (feature_folds[feature_indices] == fold)
        roi_parameters = {"ROIS": roi_path, "FIELD": scene.class_field}
        yield Split(scene.image_paths, roi_parameters, train_codes, codes - train_codes)


def classify_with_random_forest(split):
    """Return the map of scikit-learn's default random forest for `split`, majority-filtered."""
    bands, valid_mask = real_datasets.read_band_stack(split.image_paths)
    train_indices = np.flatnonzero(valid_mask & (split.train_codes > 0))
    train_indices = np.random.default_rng(0).permutation(train_indices)[:MAX_FOREST_TRAINING_PIXELS]
    train_pixels = bands.reshape(len(bands), -1).T[train_indices]
    forest = RandomForestClassifier(random_state=0)
    forest.fit(train_pixels, split.train_codes.flat[train_indices])
    codes = np.zeros(valid_mask.shape, int)
    codes[valid_mask] = forest.predict(bands[:, valid_mask].T)
    kernel = np.ones((MAJORITY_FILTER_SIZE, MAJORITY_FILTER_SIZE), int)
    counts = [ndimage.convolve((codes == code).astype(int), kernel) for code in forest.classes_]
    return forest.classes_[np.argmax(counts, axis=0)]


def classify_split(split):
    """Return each column's map of `split`, and the training time with the dialog's defaults.

    A map is None if its configuration fails.
    """
    class_maps, training_seconds = [], np.nan
    for train_parameters, classify_parameters in get_configurations().values():
        train_parameters = {**train_parameters, **split.roi_parameters, "OUTPUT": "s.json"}
        classify_parameters = {**classify_parameters, "SIGNATURES": "s.json", "OUTPUT": "m.tif"}
        try:
            # The dialog's defaults are the last configuration, so theirs is the time returned.
            training_seconds = measure_seconds(
                qgis_app.run_algorithm, "train", INPUT=split.image_paths, **train_parameters
            )
            qgis_app.run_algorithm("classify", INPUT=split.image_paths, **classify_parameters)
            class_maps.append(read_raster("m.tif"))
        except QgsProcessingException:
            class_maps.append(None)
    return [*class_maps, classify_with_random_forest(split)], training_seconds


def evaluate_splits(splits, region_masks=(True,)):
    """Return overall accuracies (n_regions, n_columns) in percent, and the longest training time.

    Each accuracy pools the test pixels of `splits` within one of `region_masks`. It is NaN if any
    split has no map.
    """
    maps_by_split, training_seconds = zip(*map(classify_split, splits))
    maps_by_column = list(zip(*maps_by_split))
    test_codes = np.array([split.test_codes for split in splits])
    accuracies = np.full((len(region_masks), len(maps_by_column)), np.nan)
    for column, class_maps in enumerate(maps_by_column):
        if all(class_map is not None for class_map in class_maps):
            correct_mask = np.array(class_maps) == test_codes
            for row, region_mask in enumerate(region_masks):
                accuracies[row, column] = 100 * correct_mask[(test_codes > 0) & region_mask].mean()
    return accuracies, max(training_seconds)


def compute_boundary_mask(codes):
    """Return a mask of the labelled pixels in `codes` that are adjacent to another class."""
    local_minima = ndimage.minimum_filter(np.where(codes > 0, codes, codes.max()), 3)
    return (codes > 0) & (ndimage.maximum_filter(codes, 3) != local_minima)


def compute_thin_feature_mask(codes):
    """Return a mask of the regions in `codes` that are less than three pixels wide."""
    openings = [ndimage.binary_opening(codes == code, np.ones((3, 3))) for code in np.unique(codes)]
    return ~np.any(openings, axis=0)


def print_accuracies(row_name, accuracies, *extra_cells):
    """Print a table row of `row_name`, `accuracies` (n_columns,) and `extra_cells`."""
    cells = ("no map" if np.isnan(accuracy) else f"{accuracy:.1f}" for accuracy in accuracies)
    print_row(row_name, *cells, *extra_cells)


def benchmark_scenes(n_shuffles):
    """Print the accuracies of each scene, their mean, and the means of `n_shuffles` repetitions."""
    accuracies_by_scene = []
    for scene in SCENES:
        (accuracies,), training_seconds = evaluate_splits(build_splits(scene, 0))
        accuracies_by_scene.append(accuracies)
        print_accuracies(scene.directory_name, accuracies, f"{training_seconds:.1f}")
    print_accuracies("Mean", np.mean(accuracies_by_scene, axis=0), "")
    for seed in range(1, n_shuffles + 1):
        accuracies_by_scene = [evaluate_splits(build_splits(scene, seed))[0][0] for scene in SCENES]
        print_accuracies(f"Mean, shuffle {seed}", np.mean(accuracies_by_scene, axis=0), "")


def benchmark_simulated_boundaries():
    """Print the accuracies at boundaries and thin features of the example image, and with noise."""
    generator = runpy.run_path(str(PROJECT_ROOT / "resources" / "make_sample.py"))
    codes_by_label = np.argsort(np.argsort(generator["CLASS_NAMES"])) + 1  # in alphabetical order
    codes = codes_by_label[generator["generate_land_cover"]()[0]]
    region_masks = compute_boundary_mask(codes), compute_thin_feature_mask(codes)
    image_path = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
    roi_path = EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson"
    train_codes = codes * (rasterize_with_gdal(roi_path, image_path) >= 0)
    bands = read_raster(image_path)
    noise = np.random.default_rng(0).normal(0, ADDED_NOISE_SIGMA, bands.shape)
    noisy_path = write_raster_like("noisy.tif", bands + noise, image_path)
    for name, path in (("Simulated", image_path), ("With noise", noisy_path)):
        split = Split([path], {"ROIS": roi_path}, train_codes, codes - train_codes)
        (boundary_accuracies, thin_feature_accuracies), _ = evaluate_splits([split], region_masks)
        print_accuracies(f"{name}, boundaries", boundary_accuracies)
        print_accuracies(f"{name}, thin features", thin_feature_accuracies)


def benchmark_potsdam_boundaries():
    """Print the accuracies at the class boundaries of the Potsdam scene."""
    scene = real_datasets.POTSDAM
    boundary_mask = compute_boundary_mask(read_raster(scene.roi_path))
    (accuracies,), _ = evaluate_splits(build_splits(scene, 0), [boundary_mask])
    print_accuracies(f"{scene.directory_name}, boundaries", accuracies)


def benchmark_carolina_points():
    """Print the accuracies at Carolina's reference points, after training on all its polygons."""
    scene = real_datasets.CAROLINA
    points_path = scene.roi_path.with_name("landsat96_points.shp")
    _, valid_mask = scene.read_bands()
    train_codes = rasterize_with_gdal(scene.roi_path, scene.image_paths[0], scene.class_field)
    test_codes = rasterize_with_gdal(points_path, scene.image_paths[0], scene.class_field)
    roi_parameters = {"ROIS": scene.roi_path, "FIELD": scene.class_field}
    split = Split(scene.image_paths, roi_parameters, train_codes.clip(0), test_codes * valid_mask)
    (accuracies,), _ = evaluate_splits([split])
    print_accuracies(f"{scene.directory_name}, points", accuracies)


def run_benchmark(n_shuffles):
    """Print both tables, the first with `n_shuffles` extra repetitions."""
    column_names = [*get_configurations(), "Random forest, majority filter"]
    print_header("Scene", *column_names, "Training, s")
    benchmark_scenes(n_shuffles)
    print()
    print_header("Test pixels", *column_names)
    benchmark_simulated_boundaries()
    benchmark_potsdam_boundaries()
    benchmark_carolina_points()


if __name__ == "__main__":
    if not real_datasets.REAL_DATA_DIRECTORY.exists():
        sys.exit(
            f"The real scenes are not in {real_datasets.REAL_DATA_DIRECTORY}. See docs/accuracy.md."
        )
    with use_temporary_working_directory():
        run_benchmark(int(sys.argv[1]) if sys.argv[1:] else 0)
