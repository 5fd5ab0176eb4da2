"""The Python API as a whole: its exports, docstrings, argument checks and results."""

import ast
import configparser
import dataclasses
import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, gdal_array, ogr, osr

from support import EXAMPLE_DATA_DIRECTORY, PROJECT_ROOT
from support.gdal_io import read_raster, write_raster

import maxlik

BEFORE_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
AFTER_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_after.tif"
ROIS_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson"
REFERENCE_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_reference.geojson"
TOOL_NAMES = [
    *("prepare_image", "train", "cluster", "classify", "detect_change"),
    *("refine_map", "zonal_areas", "sample_map", "assess_accuracy"),
]
MAX_REPR_LENGTH = 200


@pytest.fixture
def valid_arguments(scene):
    """Keyword arguments with which each tool succeeds, by the tool's name."""
    class_map = write_raster("map.tif", scene.labels)
    return {
        "prepare_image": {"extra": scene.image, "output": "output.tif"},
        "train": {"image": scene.image, "rois": scene.rois, "field": "code"},
        "cluster": {"image": scene.image, "output": "output.json", "classes": 3},
        "classify": {"image": scene.image, "signatures": scene.signatures, "output": "output.tif"},
        "detect_change": {"before": class_map, "after": class_map, "output": "output.tif"},
        "refine_map": {"class_map": class_map, "output": "output.tif"},
        "zonal_areas": {"class_map": class_map, "zones": scene.rois, "output": "output.csv"},
        "sample_map": {"class_map": class_map, "output": "output.csv", "size": 20},
        "assess_accuracy": {
            "class_map": class_map,
            "reference": scene.rois,
            "field": "code",
            "output": "output.csv",
        },
    }


def test_static_imports_for_editors_equal_the_lazy_exports():
    tree = ast.parse((PROJECT_ROOT / "__init__.py").read_text("utf-8"))
    static_modules = {
        alias.asname: f"maxlik.{node.module}"
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    assert static_modules == {name: getattr(maxlik, name).__module__ for name in maxlik.__all__}


def test_version_equals_that_of_the_plugin_and_of_the_wheel():
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(PROJECT_ROOT / "metadata.txt", "utf-8")
    assert maxlik.__version__ == metadata["general"]["version"]
    assert f'version = "{maxlik.__version__}"' in (PROJECT_ROOT / "pyproject.toml").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    "name",
    [
        *TOOL_NAMES,
        *("load_signatures", "save_signatures", "Image", "Clouds", "Raster", "Features"),
        *("Transformation", "Signatures.fit", "Signatures.predict", "Signatures.posteriors"),
    ],
)
def test_docstring_describes_every_parameter_in_order(name):
    function = maxlik
    for attribute_name in name.split("."):
        function = getattr(function, attribute_name)
    section = re.split(r"\n\w+\n-+\n", inspect.getdoc(function))[1]
    documented_names = ", ".join(re.findall(r"^(\w[\w, ]*) :", section, re.MULTILINE)).split(", ")
    parameter_names = [name for name in inspect.signature(function).parameters if name != "self"]
    assert documented_names == parameter_names


@pytest.mark.parametrize("tool_name", TOOL_NAMES)
@pytest.mark.parametrize(
    "wrong_value", [object(), np.zeros((2, 2, 2)), [object()]], ids=["object", "array", "list"]
)
def test_wrong_type_of_any_argument_raises_parameter_error(valid_arguments, tool_name, wrong_value):
    tool, outcomes = getattr(maxlik, tool_name), {}
    for name in inspect.signature(tool).parameters:
        try:
            tool(**{**valid_arguments[tool_name], name: wrong_value})
            outcomes[name] = "accepted"
        except Exception as error:
            if not isinstance(error, maxlik.ParameterError):
                outcomes[name] = repr(error)
    assert outcomes == {}


@pytest.mark.parametrize("tool_name", [name for name in TOOL_NAMES if name != "train"])
def test_result_has_the_paths_of_the_written_outputs(valid_arguments, tool_name):
    arguments = valid_arguments[tool_name]
    result = getattr(maxlik, tool_name)(**arguments)
    assert type(result) is getattr(maxlik, tool_name.title().replace("_", "") + "Result")
    assert isinstance(result, maxlik.Result)
    values = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    paths = {name: value for name, value in values.items() if isinstance(value, str)}
    assert paths == {"output": arguments["output"]}
    assert Path(result.output).exists()
    assert len(repr(result)) < MAX_REPR_LENGTH


def test_input_objects_have_short_reprs(scene):
    geometries = [ogr.CreateGeometryFromWkt("POINT(0 0)").ExportToWkb()] * 1000
    values = maxlik.load_signatures(scene.signatures), maxlik.Image(scene.image)
    for value in (*values, maxlik.Features(geometries, crs="EPSG:4326"), maxlik.Raster("a.tif")):
        assert type(value).__name__ in repr(value)
        assert len(repr(value)) < MAX_REPR_LENGTH


@pytest.mark.parametrize("sequence_type", [list, tuple, np.array])
def test_priors_and_bands_accept_lists_and_arrays(scene, sequence_type):
    priors = [0.97, 0.01, 0.02, 0]
    expected_signatures = maxlik.train(scene.image, scene.rois, "code", bands="1,3")
    maxlik.classify(scene.image, expected_signatures, "a.tif", priors=dict(enumerate(priors, 1)))
    signatures = maxlik.train(scene.image, scene.rois, "code", bands=sequence_type([1, 3]))
    maxlik.classify(scene.image, signatures, "b.tif", priors=sequence_type(priors))
    assert np.array_equal(read_raster("a.tif"), read_raster("b.tif"))
    assert np.unique(read_raster("b.tif")).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("tool_name", "keyword", "invalid_values"),
    [
        ("classify", "smoothing", [-1, 11, np.inf, None]),
        ("classify", "threads", [-1, 1.5]),
        ("classify", "tile_size", [-16]),
        ("classify", "reject_fraction", [-1]),
        ("classify", "min_probability", [-1]),
        ("classify", "max_distance", [-1]),
        ("detect_change", "smoothing", [-0.5, 10.5]),
        ("detect_change", "min_pixels", [0, 2.5]),
        ("train", "max_components", [0, 21]),
        ("train", "looks", [-1]),
        ("sample_map", "size", [0, 10.5]),
        ("sample_map", "standard_error", [-0.1, 2]),
        ("sample_map", "expected_accuracy", [0, 80]),
        ("sample_map", "minimum", [-1]),
        ("sample_map", "seed", [-1]),
    ],
)
def test_value_out_of_range_raises_parameter_error(
    valid_arguments, tool_name, keyword, invalid_values
):
    for value in [*invalid_values, np.nan, "many"]:
        with pytest.raises(maxlik.ParameterError, match=f"(?i){keyword}"):
            getattr(maxlik, tool_name)(**{**valid_arguments[tool_name], keyword: value})


def test_image_rejects_text_as_nodata(scene):
    with pytest.raises(maxlik.ParameterError, match="nodata"):
        maxlik.Image(scene.image, nodata="none")


def test_class_fields_default_to_those_of_the_dialogs():
    maxlik.classify(BEFORE_PATH, maxlik.train(BEFORE_PATH, ROIS_PATH), "map.tif")
    assert maxlik.assess_accuracy("map.tif", REFERENCE_PATH).kappa > 0.85


@pytest.mark.parametrize("model", ["gaussian", "mixture", "student", "fisher"])
def test_tools_run_when_numpy_raises_on_floating_point_errors(model):
    pixels = read_raster(BEFORE_PATH)[:, 50].T
    executor = ThreadPoolExecutor(2, initializer=partial(np.seterr, all="raise"))
    with np.errstate(all="raise"), executor:
        options = {"executor": executor, "report": "report.html"}
        maxlik.train(BEFORE_PATH, ROIS_PATH, "class", "s.json", model=model, refine=True, **options)
        maxlik.classify(
            BEFORE_PATH, "s.json", "map.tif", smoothing=1, priors="estimated", **options
        )
        maxlik.detect_change(BEFORE_PATH, AFTER_PATH, "change.tif", signatures="s.json", **options)
        maxlik.assess_accuracy("map.tif", REFERENCE_PATH, **options)
        signatures = maxlik.load_signatures("s.json")
        codes = signatures.predict(pixels)
        assert np.array_equal(signatures.codes[signatures.posteriors(pixels).argmax(1)], codes)
        assert (maxlik.Signatures.fit(pixels, codes).predict(pixels) == codes).mean() > 0.9
        assert np.geterr()["under"] == "raise"


def test_source_uses_only_public_gdal_names_that_this_version_has():
    modules = {"gdal": gdal, "ogr": ogr, "osr": osr, "gdal_array": gdal_array}
    used_names = {
        (node.value.id, node.attr)
        for path in (PROJECT_ROOT / "ml_plugin").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in modules
    }
    assert len(used_names) > 40
    assert [pair for pair in used_names if not hasattr(modules[pair[0]], pair[1])] == []
    assert [name for _, name in used_names if re.search("^_|NumPy$", name)] == []
