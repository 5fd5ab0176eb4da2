"""Portability to Windows (permissions, file locks and 32-bit integers), simulated on Linux."""

import ast
import errno
import os
import stat
from pathlib import Path

import numpy as np
import pytest

from support import PROJECT_ROOT
from support.gdal_io import list_open_files, write_raster
from support.recording_feedback import CancellingFeedback, RecordingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import OutputError
from maxlik.ml_plugin.core.arrays.operations import subsample_evenly
from maxlik.ml_plugin.io.geo.grid import Grid
from maxlik.ml_plugin.io.geo.run_length_mask import RunLengthMask


def test_classify_does_not_retry_a_directory_that_denies_access(scene, monkeypatch):
    attempted_paths = []

    def raise_access_denied(path, *_):
        attempted_paths.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "mkdir", raise_access_denied)
    with pytest.raises(OutputError, match="m.tif.*Access is denied.*writable"):
        maxlik.classify(scene.image, scene.signatures, "m.tif")
    assert len(attempted_paths) == 1


def test_staging_directory_has_default_permissions(scene):
    staging_modes = set()

    def record_staging_modes(_fraction):
        for directory in Path().glob(".maxlik-*"):
            staging_modes.add(stat.S_IMODE(directory.stat().st_mode))

    feedback = RecordingFeedback(on_progress=record_staging_modes)
    Path("default").mkdir()
    maxlik.classify(scene.image, scene.signatures, "m.tif", feedback=feedback)
    assert staging_modes == {stat.S_IMODE(Path("default").stat().st_mode)}


@pytest.mark.parametrize(
    ("locked_filename", "output_filename"),
    [("m.tif", "m.tif"), ("m.tif.ovr", "m.tif"), ("a.dbf", "a.shp")],
)
def test_classify_rejects_a_locked_output_before_any_work(
    scene, monkeypatch, locked_filename, output_filename
):
    def rename_unless_locked(source, destination):
        if Path(source).name == locked_filename:
            raise PermissionError(errno.EACCES, "The file is being used by another process")

    for filename in ("m.tif", "m.tif.ovr", "a.shp", "a.dbf"):
        Path(filename).write_text("existing content")
    monkeypatch.setattr(os, "rename", rename_unless_locked)
    feedback = RecordingFeedback()
    with pytest.raises(OutputError, match=f"{output_filename}.*another process.*QGIS"):
        maxlik.classify(scene.image, scene.signatures, "m.tif", areas="a.shp", feedback=feedback)
    assert not feedback.progress_fractions


@pytest.mark.parametrize("cancel_fraction", [0.2, 0.5, 0.71, 0.9, 2])
def test_job_leaves_no_file_open_while_its_exception_is_referenced(scene, cancel_fraction):
    feedback = CancellingFeedback(cancel_fraction)
    image = maxlik.Image(write_raster("i.tif", np.tile(scene.labels, (6, 6))))
    errors = []
    try:
        maxlik.detect_change(image, image, "c.tif", min_pixels=5, feedback=feedback)
    except maxlik.Cancelled as error:
        errors.append(error)  # the Python console also keeps a reference
    assert len(errors) == (cancel_fraction < 1)
    assert list_open_files() == []


def test_image_keeps_no_file_open(scene):
    image = maxlik.Image(write_raster("i.tif", scene.pixels))
    assert list_open_files() == []
    assert image.grid.width == 120


def test_index_arithmetic_does_not_overflow_32_bit_integers(monkeypatch):
    original_arange = np.arange

    def create_int32_range(*arguments, dtype=np.int32):
        return original_arange(*arguments, dtype=dtype)

    monkeypatch.setattr(np, "arange", create_int32_range)
    assert subsample_evenly(original_arange(100_000), 50_000).tolist() == list(range(0, 100_000, 2))
    stops = np.full(3, 2**30, np.int32)
    assert RunLengthMask(stops, 0 * stops, stops, stops).total_run_length == 3 * 2**30
    drone_grid = Grid(100, 100, (0, 0.001, 0, 0, 0, -0.001), "")
    global_grid = Grid(4, 4, (-2e7, 1e7, 0, 2e7, 0, -1e7), "")
    assert drone_grid.compute_footprint_window(global_grid) == drone_grid.full_window


def find_calls_with_int_dtype(source_code):
    """Return the method calls in `source_code` that have `int` as an argument.

    As a dtype, `int` has 32 bits on Windows before numpy 2.
    """
    calls = []
    for node in ast.walk(ast.parse(source_code)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            if any(getattr(argument, "id", "") == "int" for argument in arguments):
                calls.append(ast.unparse(node))
    return calls


def test_library_never_uses_the_platform_dependent_int_dtype():
    assert len(find_calls_with_int_dtype("a.astype(int); np.zeros(3, dtype=int)")) == 2
    for path in (PROJECT_ROOT / "ml_plugin").rglob("*.py"):
        assert find_calls_with_int_dtype(path.read_text("utf-8")) == [], path
