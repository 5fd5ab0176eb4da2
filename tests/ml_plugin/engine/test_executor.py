"""The tile engine validates its parameters, and no result depends on the tiling or the executor."""

import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support import PROJECT_ROOT
from support.gdal_io import format_box_wkt, read_raster, write_raster, write_vector
from support.recording_feedback import RecordingFeedback
from support.synthetic_scenes import SyntheticScene

import maxlik
from maxlik.ml_plugin.engine.executor import TileEngine
from maxlik.ml_plugin.io.raster.dataset import RasterFile

TILING_OPTIONS = [{}, {"tile_size": 16, "threads": 3}, {"tile_size": 48, "threads": 1}]
MAX_PROBE_WINDOW_SIDE = 32
SIGKILL = 9  # the `signal` module lacks it on Windows


@pytest.fixture
def image_pair():
    """Write before.tif with 3 % nodata, its ROIs rois.gpkg, and after.tif."""
    synthetic_scene = SyntheticScene(150, 4, 5, parcel_size=13, seed=5)
    valid_mask = synthetic_scene.rng.random((150, 150)) > 0.03
    write_raster("before.tif", synthetic_scene.generate_pixels() * valid_mask, nodata=0)
    synthetic_scene.write_rois("rois.gpkg", 6)
    synthetic_scene.simulate_change()
    write_raster("after.tif", synthetic_scene.generate_pixels())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("feedback", print),
        ("feedback", maxlik.Feedback),
        ("feedback", False),
        ("executor", "dask"),
        ("executor", ThreadPoolExecutor),
        *product(["threads", "tile_size"], ["4", [], np.array([2, 2]), 1.5, -1]),
    ],
)
def test_engine_rejects_invalid_execution_parameter(name, value):
    with pytest.raises(maxlik.ParameterError, match=f"(?i){name}"):
        TileEngine(**{name: value})


def test_engine_accepts_numpy_integers_and_treats_zero_as_the_default():
    engine = TileEngine(threads=np.int64(3), tile_size=np.uint8(32))
    assert (engine.n_threads, engine.tile_size) == (3, 32)
    assert TileEngine(threads=0).n_threads == TileEngine().n_threads >= 1


@pytest.mark.parametrize("model", ["gaussian", "mixture", "student", "fisher"])
@pytest.mark.parametrize("smoothing", [0, 1])
def test_classify_is_independent_of_tiling(image_pair, model, smoothing):
    signatures = maxlik.train("before.tif", "rois.gpkg", "code", model=model)
    outputs = {"output": "map.tif", "confidence": "confidence.tif", "probability": "posterior.tif"}
    results = []
    for options in TILING_OPTIONS:
        maxlik.classify(
            "before.tif", signatures, priors="estimated", smoothing=smoothing, **outputs, **options
        )
        results.append([read_raster(path) for path in outputs.values()])
    expected_codes, expected_confidence, expected_probability = results[0]
    for codes, confidence, probability in results[1:]:
        assert np.array_equal(codes, expected_codes)
        assert np.array_equal(confidence, expected_confidence)
        np.testing.assert_allclose(probability, expected_probability, atol=1e-6)


@pytest.mark.parametrize("method", ["comparison", "joint", "spectral", "sar_ratio"])
def test_detect_change_is_independent_of_tiling(image_pair, method):
    signatures = maxlik.train("before.tif", "rois.gpkg", "code")
    gdal.Warp("warped.tif", "after.tif", dstSRS="EPSG:3857")
    settings = {"signatures": signatures, "method": method, "min_pixels": 5}
    change_maps = []
    for options in TILING_OPTIONS:
        maxlik.detect_change("before.tif", "warped.tif", "change.tif", **settings, **options)
        change_maps.append(read_raster("change.tif"))
    assert all(np.array_equal(change_maps[0], change_map) for change_map in change_maps[1:])


def test_train_is_independent_of_tiling_when_pixels_are_subsampled():
    synthetic_scene = SyntheticScene(400, 3, 2, parcel_size=200)
    pixels = synthetic_scene.generate_pixels()
    write_raster("image.tif", pixels)
    synthetic_scene.write_rois("rois.gpkg")
    write_vector("full.gpkg", [format_box_wkt(0, 0, 400, 400)], code=[1])

    signatures = maxlik.train(
        "image.tif", "full.gpkg", "code", covariance="per_class", tile_size=96
    )
    expected_covariance = np.cov(pixels.reshape(3, -1))
    np.testing.assert_allclose(signatures.model.covariances[0], expected_covariance, rtol=1e-10)
    assert signatures.pixel_counts.tolist() == [400 * 400]

    tiled_model, untiled_model = (
        maxlik.train("image.tif", "rois.gpkg", "code", model="student", tile_size=tile_size).model
        for tile_size in (64, 400)
    )
    np.testing.assert_allclose(tiled_model.means, untiled_model.means, rtol=1e-9)


@pytest.mark.parametrize(
    "creation_options",
    [[], ["BLOCKYSIZE=7"], ["TILED=YES"], ["TILED=YES", "BLOCKXSIZE=400", "BLOCKYSIZE=48"]],
)
@pytest.mark.parametrize("is_vrt", [False, True])
def test_classify_decodes_each_block_at_most_once(scene, monkeypatch, creation_options, is_vrt):
    pixels = np.tile(scene.pixels, (1, 9, 11))
    path = write_raster("image.tif", pixels, options=[*creation_options, "COMPRESS=DEFLATE"])
    dataset = gdal.Open(path)
    block_width, block_height = dataset.GetRasterBand(1).GetBlockSize()
    if is_vrt:
        path = "image.vrt"
        gdal.BuildVRT(path, ["image.tif"]).FlushCache()
    decoded_blocks = []
    original_read = RasterFile.read

    def record_read(raster_file, window, *arguments):
        # Fill values and the radiometric scale are checked in probe windows, before the first tile.
        is_probe = max(window.shape) <= MAX_PROBE_WINDOW_SIDE and not decoded_blocks
        if not is_probe:
            last_row, last_column = window.y + window.height - 1, window.x + window.width - 1
            block_rows = range(window.y // block_height, last_row // block_height + 1)
            block_columns = range(window.x // block_width, last_column // block_width + 1)
            decoded_blocks.extend(product(block_rows, block_columns))
        return original_read(raster_file, window, *arguments)

    monkeypatch.setattr(RasterFile, "read", record_read)
    maxlik.classify(path, scene.signatures, "map.tif")
    assert set(Counter(decoded_blocks).values()) == {1}

    decoded_blocks.clear()
    mask = write_vector("mask.gpkg", [format_box_wkt(0, 0, 9, 9)])
    maxlik.classify(path, scene.signatures, "map.tif", mask=mask)
    n_blocks = pixels[0].size / block_width / block_height
    assert len(decoded_blocks) < n_blocks / 3


def run_remaining_tools(prefix, options):
    """Return the rasters and tables of further tools, for the image pair and threads.tif.

    Output names start with `prefix`, and `options` are the execution parameters.
    """
    paths = [f"{prefix}_{name}.tif" for name in ("stack", "clusters", "refined", "context")]
    stack_path, clusters_path, refined_path, context_path = paths
    maxlik.prepare_image([], stack_path, extra=["before.tif", "after.tif"], **options)
    maxlik.cluster("before.tif", classes=3, map=clusters_path, **options)
    maxlik.refine_map("threads.tif", refined_path, groups={"a": "1; 2"}, min_pixels=9, **options)
    signatures = maxlik.train("before.tif", labels="threads.tif", neighbourhood="always", **options)
    maxlik.classify(
        "after.tif", signatures, context_path, probability=f"{prefix}_posterior.tif", **options
    )
    results = [
        maxlik.zonal_areas("threads.tif", "rois.gpkg", "code", **options),
        maxlik.sample_map("threads.tif", size=20, **options),
        maxlik.assess_accuracy("threads.tif", reference_map=context_path, **options),
    ]
    tables = [[format_floats(row) for row in result.table] for result in results]
    return [read_raster(path).tobytes() for path in paths], tables


def format_floats(row):
    """Return the table row `row` with its floats as text of six significant digits."""
    return {
        column: f"{value:.6g}" if isinstance(value, float) else value
        for column, value in row.items()
    }


def test_dask_cluster_equals_threads_even_if_a_worker_is_killed(image_pair, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    signatures = maxlik.train("before.tif", "rois.gpkg", "code")
    dates = "before.tif", "after.tif"
    maxlik.classify("before.tif", signatures, "threads.tif", smoothing=1)
    maxlik.detect_change(*dates, "threads_change.tif", signatures=signatures)
    # The workers inherit `sys.path`, on which they must find the checkout as `maxlik`.
    Path("site").mkdir()
    Path("site/maxlik").symlink_to(PROJECT_ROOT)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        pids_to_kill = list(client.run(os.getpid).values())[:1]

        def kill_worker(fraction):
            if fraction > 0.4 and pids_to_kill:
                os.kill(pids_to_kill.pop(), SIGKILL)

        feedback = RecordingFeedback(on_progress=kill_worker)
        options = {"executor": client.get_executor(), "tile_size": 32}
        dask_signatures = maxlik.train("before.tif", "rois.gpkg", "code", **options)
        assert run_remaining_tools("dask", options) == run_remaining_tools("threads", {})
        maxlik.detect_change(*dates, "dask_change.tif", signatures=signatures, **options)
        maxlik.classify(
            "before.tif", signatures, "dask.tif", smoothing=1, feedback=feedback, **options
        )
    assert not pids_to_kill
    np.testing.assert_allclose(dask_signatures.model.means, signatures.model.means)
    assert np.array_equal(read_raster("dask.tif"), read_raster("threads.tif"))
    assert np.array_equal(read_raster("dask_change.tif"), read_raster("threads_change.tif"))


def test_tiles_outside_the_mask_are_nodata_in_every_output(scene):
    mask = write_vector("mask.gpkg", [format_box_wkt(40, 40, 10, 10)])
    outputs = {"output": "map.tif", "confidence": "confidence.tif", "rule_images": "rules.tif"}
    maxlik.classify(scene.image, scene.signatures, mask=mask, tile_size=16, **outputs)
    assert (read_raster("map.tif") != 255).sum() == 100
    assert (read_raster("confidence.tif") != 0).sum() == 100
    assert np.isfinite(read_raster("rules.tif")).sum() == 4 * 100
