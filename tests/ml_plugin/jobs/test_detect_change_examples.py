"""Supervised change detection from examples of change and of no change."""

import numpy as np
import pytest

from support import real_datasets
from support.gdal_io import (
    format_box_wkt,
    format_point_wkt,
    read_raster,
    write_raster,
    write_vector,
)
from support.synthetic_pairs import (
    IMAGE_SIZE,
    simulate_acquisition,
    simulate_class_map,
    simulate_optical_pair,
    simulate_reflectance,
)

import maxlik
from maxlik.ml_plugin.common.errors import ParameterError, TrainingError
from maxlik.ml_plugin.common.options import Method

BUILT_ROWS = np.s_[20:40]
HARVESTED_ROWS = np.s_[120:160]
# Four polygons in the built rows, and then four in the harvested rows.
EXAMPLE_POLYGONS = [
    format_box_wkt(column, row, 8, 8) for row in (25, 130) for column in (5, 45, 85, 125)
]


@pytest.fixture
def image_paths():
    """Write two images between which `BUILT_ROWS` and `HARVESTED_ROWS` change."""
    before_codes = simulate_class_map()
    before_codes[HARVESTED_ROWS] = 1
    after_codes = before_codes.copy()
    after_codes[BUILT_ROWS], after_codes[HARVESTED_ROWS] = 7, 8
    before = simulate_acquisition(simulate_reflectance(before_codes), seed=1)
    after = simulate_acquisition(simulate_reflectance(after_codes), seed=2, gain=1.2)
    return write_raster("before.tif", before), write_raster("after.tif", after)


def write_examples(values):
    """Write `EXAMPLE_POLYGONS` with the change labels `values`, and return the path."""
    return write_vector("examples.gpkg", EXAMPLE_POLYGONS, change=values)


def detect_change_flags(image_paths, **options):
    """Return the binary change map (n_rows, n_columns) of `image_paths`."""
    return read_raster(maxlik.detect_change(*image_paths, "change.tif", **options).output)


@pytest.mark.parametrize(
    ("change_value", "no_change_value"), [(1, 0), (1.0, 0.0), ("1", "0"), ("Yes", "no")]
)
def test_examples_select_building_and_exclude_harvest(image_paths, change_value, no_change_value):
    assert detect_change_flags(image_paths)[HARVESTED_ROWS].all()
    examples = write_examples([change_value] * 4 + [no_change_value] * 4)
    change_flags = detect_change_flags(image_paths, examples=examples)
    assert change_flags[BUILT_ROWS].mean() > 0.85
    assert change_flags[HARVESTED_ROWS][2:-2].mean() < 0.01
    assert change_flags[50:110].mean() < 0.005


@pytest.mark.usefixtures("real_data_directory")
def test_examples_raise_the_mean_kappa_of_difficult_pairs():
    kappas = []
    for name in ("italy", "beijing_b"):
        pair, rng = real_datasets.load_labelled_pair(name), np.random.default_rng(0)
        coordinates = [
            rng.permutation(np.argwhere(pair.ground_truth == code))[:40] for code in (1, 2)
        ]
        points = [format_point_wkt(column, row) for row, column in np.vstack(coordinates)]
        examples = write_vector(f"{name}.gpkg", points, change=[0] * 40 + [1] * 40)
        paths = write_raster("before.tif", pair.before), write_raster("after.tif", pair.after)
        change_flags = detect_change_flags(paths, method=Method.SPECTRAL, examples=examples)
        kappas.append(real_datasets.compute_change_kappa(pair.ground_truth, change_flags))
    assert np.mean(kappas) > 0.73


def test_a_few_examples_do_not_suppress_other_types_of_change():
    before, after, _ = simulate_optical_pair()
    after[:, 150:190, :60] = simulate_acquisition(np.full((4, 40, 60), 200), seed=3)
    paths = write_raster("before.tif", before), write_raster("after.tif", after)
    polygons = [format_box_wkt(62, 42, 8, 8), format_box_wkt(5, 5, 8, 8)]
    examples = write_vector("examples.gpkg", polygons, change=[1, 0])
    assert detect_change_flags(paths, examples=examples)[150:190, :60].mean() > 0.95


def test_examples_alone_define_a_change_that_unsupervised_detection_misses():
    codes = simulate_class_map()
    paths = [
        write_raster(f"{seed}.tif", simulate_acquisition(simulate_reflectance(codes), seed))
        for seed in (1, 2)
    ]
    rows, columns = np.random.default_rng(0).integers(IMAGE_SIZE, size=(2, 300))
    points = list(map(format_point_wkt, columns, rows))
    examples = write_vector("examples.gpkg", points, change=(codes[rows, columns] == 1).astype(int))
    assert (detect_change_flags(paths, examples=examples) == (codes == 1)).mean() > 0.95


def test_supervised_change_is_independent_of_tile_size(image_paths):
    examples = write_examples([1] * 4 + [0] * 4)
    assert np.array_equal(
        detect_change_flags(image_paths, examples=examples),
        detect_change_flags(image_paths, examples=examples, tile_size=48),
    )


@pytest.mark.parametrize(
    ("values", "expected_pattern"),
    [([1] * 8, r"no change \(0\).*EXAMPLES"), ([1, 2] * 4, '"2".*EXAMPLES_FIELD')],
)
def test_examples_with_a_missing_or_invalid_label_are_rejected(
    image_paths, values, expected_pattern
):
    with pytest.raises(TrainingError, match=expected_pattern):
        detect_change_flags(image_paths, examples=write_examples(values))


def test_comparison_rejects_examples(image_paths):
    examples = write_examples([1] * 4 + [0] * 4)
    with pytest.raises(ParameterError, match="EXAMPLES.*METHOD"):
        detect_change_flags(image_paths, examples=examples, method=Method.COMPARISON)
