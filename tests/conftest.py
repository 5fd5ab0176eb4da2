"""Options and fixtures that all tests share."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from osgeo import gdal

from support import real_datasets
from support.gdal_io import read_raster, write_raster
from support.synthetic_scenes import SyntheticScene

import maxlik

# The tests of `--quick`, relative to this directory. They need nothing that is specific to Linux.
QUICK_TEST_PATHS = (
    "algorithms/test_classify.py",
    "ml_plugin/common",
    "ml_plugin/core/arrays",
    "ml_plugin/core/change",
    "ml_plugin/core/classification",
    "ml_plugin/core/legend",
    "ml_plugin/core/models",
    "ml_plugin/core/training",
    "ml_plugin/io/signatures",
    "ml_plugin/jobs/test_detect_change.py",
    "ml_plugin/jobs/test_train.py",
    "product/test_source.py",
)


def pytest_addoption(parser):
    """Add the option `--quick`."""
    parser.addoption("--quick", action="store_true", help="run a subset, in under a minute")


def pytest_configure(config):
    """With `--quick`, collect only `QUICK_TEST_PATHS`."""
    if config.getoption("--quick"):
        config.args = [str(Path(__file__).parent / path) for path in QUICK_TEST_PATHS]


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    """Run each test in its own empty directory."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _qgis_application():
    """Start QGIS if a collected test imports it. The library's tests also run without QGIS."""
    if "support.qgis_app" in sys.modules:
        sys.modules["support.qgis_app"].start_qgis()


def _set_gdal_exceptions(is_enabled):
    """Make GDAL's Python bindings raise exceptions if `is_enabled`, and otherwise return None."""
    if is_enabled:
        gdal.UseExceptions()
    else:
        gdal.DontUseExceptions()


@pytest.fixture(params=[False, True], ids=["without GDAL exceptions", "with GDAL exceptions"])
def _gdal_exception_mode(request):
    """Run a test in both of GDAL's exception modes, and assert that it preserves the mode."""
    was_enabled = gdal.GetUseExceptions()
    _set_gdal_exceptions(request.param)
    yield
    assert bool(gdal.GetUseExceptions()) == request.param
    _set_gdal_exceptions(was_enabled)


@pytest.fixture
def real_data_directory():
    """Return the directory of the real scenes, or skip the test if it does not exist."""
    directory = real_datasets.REAL_DATA_DIRECTORY
    if not directory.exists():
        pytest.skip(f"the real scenes are not in {directory}; set MAXLIK_DATA")
    return directory


class ClassifiedScene(NamedTuple):
    """A simulated scene, the paths of its files, and its standard maximum likelihood map.

    `pixels` is (n_bands, n_rows, n_columns). `truth` has the true class codes (n_rows, n_columns),
    and `labels` the predicted codes.
    """

    pixels: np.ndarray
    truth: np.ndarray
    image: Path
    rois: Path
    signatures: Path
    labels: np.ndarray


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Return a `ClassifiedScene` of 120 × 120 pixels, 5 bands and 4 classes, without nodata."""
    directory = tmp_path_factory.mktemp("scene")
    synthetic_scene = SyntheticScene(120, n_bands=5, n_classes=4, parcel_size=20, seed=2)
    pixels = synthetic_scene.generate_pixels()
    image_path = write_raster(directory / "image.tif", pixels)
    roi_path = synthetic_scene.write_rois(directory / "rois.gpkg", per_class=5)
    signatures_path, map_path = directory / "s.json", directory / "map.tif"
    maxlik.train(image_path, roi_path, "code", signatures_path, covariance="per_class")
    maxlik.classify(image_path, signatures_path, map_path)
    return ClassifiedScene(
        pixels=pixels,
        truth=synthetic_scene.build_ground_truth(),
        image=image_path,
        rois=roi_path,
        signatures=signatures_path,
        labels=read_raster(map_path),
    )
