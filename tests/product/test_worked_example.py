"""The worked example in docs/methods.md agrees with what maxlik computes."""

import re

import numpy as np
import pytest

from support import PROJECT_ROOT
from support.gdal_io import read_raster, write_raster

import maxlik


def parse_table_rows(markdown):
    """Return the rows of all tables in `markdown`, as lists of cells by their first cell."""
    rows = (line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| "))
    return {cells[0]: cells[1:] for cells in rows}


def parse_numbers(text):
    """Return the decimal numbers in `text`, which may use the Unicode minus sign."""
    return np.array(re.findall(r"-?\d+(?:\.\d+)?", re.sub("− ?", "-", text)), float)


def parse_row(row_name):
    """Return the numbers (n_classes, n_values) in the table row `row_name`."""
    return np.array([parse_numbers(cell) for cell in TABLE_ROWS[row_name]])


def match_rounded(values, n_decimals):
    """Return a matcher of the numbers that round to `values` at `n_decimals`."""
    return pytest.approx(np.ravel(values), abs=0.5 * 10**-n_decimals)


PAGE_TEXT = (PROJECT_ROOT / "docs" / "methods.md").read_text("utf-8")
EXAMPLE_TEXT = PAGE_TEXT.split("## A worked example")[1].split("\n## ")[0]
TABLE_ROWS = parse_table_rows(EXAMPLE_TEXT)
CLASS_NAMES = TABLE_ROWS["Training"]
PIXEL = parse_numbers(re.search(r"the pixel x = (\(.*?\))", EXAMPLE_TEXT)[1])
PRIOR_ROW_NAMES = ["0.5, 0.5", "0.2, 0.8"]


@pytest.fixture(scope="module")
def signatures():
    pixels = parse_row("Pixels").reshape(-1, 2)
    codes = np.repeat([1, 2], len(pixels) // 2)
    return maxlik.Signatures.fit(pixels, codes, covariance="per_class")


def test_fitted_means_and_covariances_match_the_example(signatures):
    covariances = signatures.model.covariances
    assert signatures.model.means == pytest.approx(parse_row("Mean"))
    assert covariances.reshape(2, 4) == pytest.approx(parse_row("Covariance"))
    assert np.linalg.det(covariances) == match_rounded(parse_row("Determinant"), 9)
    assert np.linalg.inv(covariances).reshape(2, 4) == pytest.approx(parse_row("Inverse"))
    assert np.linalg.slogdet(covariances)[1] == match_rounded(parse_row("log det Σ"), 2)


def test_mahalanobis_distances_and_p_values_match_the_example(signatures):
    model = signatures.model
    pixels, labels = np.column_stack([PIXEL, PIXEL]), np.arange(2)
    distance_terms, squared_distances = parse_row("q")[:, :-1], parse_row("q")[:, -1]
    assert PIXEL - model.means == pytest.approx(parse_row("x − μ"))
    assert model.compute_squared_mahalanobis(pixels, labels) == pytest.approx(squared_distances)
    assert distance_terms.sum(axis=1) == pytest.approx(squared_distances)
    p_values = model.compute_p_values(pixels, labels)
    assert p_values == match_rounded(parse_row("p-value"), 3)


@pytest.mark.parametrize("row_name", PRIOR_ROW_NAMES)
def test_costs_and_posteriors_match_the_example(signatures, row_name):
    priors = parse_numbers(row_name)
    *cost_cells, posterior_cell, expected_class_name = TABLE_ROWS[row_name]
    cost_terms = np.transpose([parse_numbers(cell) for cell in cost_cells])
    squared_distances, log_determinants, prior_terms, costs = cost_terms
    assert (squared_distances == parse_row("q")[:, -1]).all()
    assert (log_determinants == parse_row("log det Σ")[:, 0]).all()
    assert -2 * np.log(priors) == match_rounded(prior_terms, 2)
    # The documented cost omits the Gaussian normalising constant, which is equal for all classes.
    joint_log_densities = signatures.log_likelihoods([PIXEL])[0] + np.log(priors)
    assert -2 * joint_log_densities - len(PIXEL) * np.log(2 * np.pi) == match_rounded(costs, 2)
    posteriors = signatures.posteriors([PIXEL], priors)[0]
    assert posteriors == match_rounded(parse_numbers(posterior_cell), 2)
    assert CLASS_NAMES[signatures.predict([PIXEL], priors)[0] - 1] == expected_class_name


@pytest.mark.parametrize("row_name", PRIOR_ROW_NAMES)
def test_classify_writes_the_class_and_confidence_level_of_the_example(signatures, row_name):
    image_path = write_raster("pixel.tif", PIXEL.reshape(2, 1, 1))
    priors = dict(enumerate(parse_numbers(row_name), 1))
    maxlik.classify(image_path, signatures, "map.tif", priors=priors, confidence="confidence.tif")
    expected_label = CLASS_NAMES.index(TABLE_ROWS[row_name][-1])
    expected_level = parse_row("Confidence level")[expected_label].item()
    assert read_raster("map.tif").item() == expected_label + 1
    assert read_raster("confidence.tif").item() == expected_level
