"""Reference samples that are labelled from a ground truth array, for accuracy assessments."""

from dataclasses import replace

from support.gdal_io import GEOTRANSFORM

import maxlik
from maxlik.ml_plugin.io.vector.reader import read_features

PIXEL_HECTARES = 0.09  # of a pixel of GEOTRANSFORM


def get_pixel_value(values, x, y):
    """Return the element of `values` (n_rows, n_columns), on GEOTRANSFORM, at (`x`, `y`)."""
    x_origin, pixel_size, _, y_origin, _, _ = GEOTRANSFORM
    return int(values[int((y_origin - y) // pixel_size), int((x - x_origin) // pixel_size)])


def draw_labelled_sample(class_map, true_codes, path="sample.gpkg", **settings):
    """Sample `class_map` into `path`, and return the points with labels from `true_codes`."""
    rows = maxlik.sample_map(class_map, path, **settings).table
    labels = [get_pixel_value(true_codes, row["x"], row["y"]) for row in rows]
    return replace(read_features(path, "reference"), labels=labels)


def drop_stratum_fields(points):
    """Return `points` with their map classes, but without the fields that record their strata."""
    recorded = {field: points.recorded[field] for field in ("map_code", "map_name")}
    return replace(points, recorded=recorded)


def compute_accuracy_cells(*arguments, **settings):
    """Run `assess_accuracy`, and return all cells of its table as a list, for `pytest.approx`."""
    table = maxlik.assess_accuracy(*arguments, **settings).table
    return [value for row in table for value in row.values()]
