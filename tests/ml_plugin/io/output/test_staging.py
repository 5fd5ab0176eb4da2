"""Outputs are atomic: a job that fails leaves existing files unchanged."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support import PROJECT_ROOT
from support.gdal_io import read_directory_tree, read_raster, write_raster
from support.recording_feedback import CancellingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import OutputError, ParameterError, ReadError
from maxlik.ml_plugin.io.output.staging import StagedOutputs

EXISTING_CONTENT = b"the existing file"


@pytest.fixture
def classify_arguments(scene):
    """Return arguments of `classify` for a 6 × 6 tiling of `scene`, with outputs that exist."""
    outputs = {"output": "m.tif", "probability": "p.tif", "areas": "a.csv", "report": "r.html"}
    for path in outputs.values():
        Path(path).write_bytes(EXISTING_CONTENT)
    image = write_raster("i.tif", np.tile(scene.pixels, (1, 6, 6)))
    return {"image": [image], "signatures": scene.signatures, **outputs}


@pytest.mark.usefixtures("_gdal_exception_mode")
@pytest.mark.parametrize("options", [[], ["TILED=YES"], ["TILED=YES", "COMPRESS=DEFLATE"]])
def test_truncated_geotiff_input_leaves_outputs_unchanged(scene, classify_arguments, options):
    write_raster("i.tif", np.tile(scene.pixels, (1, 6, 6)), options=options)
    os.truncate("i.tif", os.path.getsize("i.tif") * 2 // 3)
    snapshot = read_directory_tree()
    with pytest.raises(ReadError, match=r'"i.tif".*truncated'):
        maxlik.classify(**classify_arguments)
    assert read_directory_tree() == snapshot


@pytest.mark.usefixtures("_gdal_exception_mode")
def test_truncated_envi_input_raises_read_error(classify_arguments):
    gdal.Translate("i.dat", "i.tif", format="ENVI")
    os.truncate("i.dat", os.path.getsize("i.dat") * 9 // 10)
    with pytest.raises(ReadError, match=r"i\.dat.*truncated"):
        maxlik.classify(**{**classify_arguments, "image": ["i.dat"]})


@pytest.mark.usefixtures("_gdal_exception_mode")
@pytest.mark.parametrize(
    ("parameter", "path", "max_file_bytes"),
    [
        ("output", "m.tif", 100),
        ("output", "m.tif", 9000),
        ("probability", "p.tif", 50_000),
        ("report", "r.html", 2000),
    ]
    + [("areas", f"a.{extension}", 150) for extension in ("csv", "gpkg", "xlsx", "geojson", "dbf")],
)
@pytest.mark.filterwarnings("ignore:Exception ignored in.*delete_Dataset")  # GDAL 3.6 has no Close
def test_full_disk_leaves_outputs_unchanged(classify_arguments, parameter, path, max_file_bytes):
    image, signatures = classify_arguments["image"], classify_arguments["signatures"]
    snapshot, original_limits = read_directory_tree(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, original_limits[1]))
    try:
        with pytest.raises(OutputError, match=f'"{path}"'):
            maxlik.classify(image, signatures, **{parameter: path})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert read_directory_tree() == snapshot


@pytest.mark.parametrize(
    ("path", "message_pattern"),
    [
        ("missing/m.tif", "missing/m.tif.*does not exist"),
        ("/proc/m.tif", "/proc/m.tif.*cannot be written"),
        ("i.tif", "i.tif.*also an input"),
        ("./p.tif", "Two outputs.*p.tif"),
        ("P.TIF", "(?i)Two outputs.*p.tif"),
        ("m.img", r"m\.img.*\.tif"),
    ],
)
def test_invalid_output_path_is_reported_and_changes_no_file(
    classify_arguments, path, message_pattern
):
    snapshot = read_directory_tree()
    with pytest.raises(OutputError, match=message_pattern):
        maxlik.classify(**{**classify_arguments, "output": path})
    assert read_directory_tree() == snapshot


@pytest.mark.parametrize("output_type", ["rasters", "tables", "texts"])
@pytest.mark.parametrize("value", [42, 0, True, b"a.tif", ["a.tif"], [], np.zeros((2, 2))])
def test_output_path_of_wrong_type_raises_parameter_error(output_type, value):
    with pytest.raises(ParameterError, match=f"OUTPUT.*{type(value).__name__}"):
        StagedOutputs([], **{output_type: {"output": value}})


def test_get_written_uri_returns_none_for_skipped_and_unrequested_outputs():
    texts = {"written": Path("a.txt"), "skipped": "b.txt", "unset": None, "empty": ""}
    with StagedOutputs([], texts=texts) as outputs:
        outputs.write_text("written", "text")
        outputs.skip_output("skipped")
    uris = [outputs.get_written_uri(name) for name in (*texts, "unknown")]
    assert uris == ["a.txt", None, None, None, None]
    assert os.listdir() == ["a.txt"]


def test_classify_rejects_an_output_that_aliases_an_input(scene, classify_arguments):
    gdal.BuildVRT("i.vrt", ["i.tif"]).FlushCache()
    os.link("i.tif", "link.tif")
    Path("rois.gpkg").write_bytes(scene.rois.read_bytes())
    for overrides, path in (
        ({"image": ["i.vrt"], "output": "i.tif"}, "i.tif"),
        ({"output": "link.tif"}, "link.tif"),
        ({"mask": "rois.gpkg", "areas": "rois.gpkg"}, "rois.gpkg"),
    ):
        with pytest.raises(OutputError, match=f'"{path}" is also an input'):
            maxlik.classify(**{**classify_arguments, **overrides})


@pytest.mark.parametrize("stage", ["train", "classify", "change", "sieve"])
def test_cancellation_leaves_outputs_unchanged(scene, classify_arguments, stage):
    feedback = CancellingFeedback(0.86 if stage == "sieve" else 0.2)
    snapshot, image = read_directory_tree(), classify_arguments["image"]
    with pytest.raises(maxlik.Cancelled):
        if stage == "train":
            maxlik.train(image, scene.rois, "code", "r.html", feedback=feedback)
        elif stage == "classify":
            maxlik.classify(**classify_arguments, feedback=feedback)
        else:
            min_pixels = 5 if stage == "sieve" else 1
            maxlik.detect_change(image, image, "m.tif", min_pixels=min_pixels, feedback=feedback)
    assert read_directory_tree() == snapshot
    assert feedback.progress_fractions == sorted(feedback.progress_fractions)
    assert feedback.progress_fractions[-1] < 0.9


def test_killed_process_leaves_outputs_unchanged(classify_arguments):
    script = f"""
import os, signal, support, maxlik
class KillingFeedback(maxlik.Feedback):
    def progress(self, fraction):
        if fraction > 0.5:
            os.kill(os.getpid(), signal.SIGKILL)
signatures = r"{classify_arguments["signatures"]}"
maxlik.classify("i.tif", signatures, "m.tif", confidence="new.tif", feedback=KillingFeedback())
"""
    environment = {**os.environ, "PYTHONPATH": str(PROJECT_ROOT / "tests")}
    process = subprocess.run([sys.executable, "-c", script], env=environment, check=False)
    assert process.returncode == -signal.SIGKILL
    assert Path("m.tif").read_bytes() == EXISTING_CONTENT
    assert not Path("new.tif").exists()


def test_overwriting_an_output_removes_stale_sidecar_files(classify_arguments):
    for path in ("m.tif.ovr", "m.tif.aux.xml", "m.qml", "p.tif.aux.xml", "p.qml"):
        Path(path).write_bytes(EXISTING_CONTENT)
    maxlik.classify(**classify_arguments)
    assert EXISTING_CONTENT not in read_directory_tree().values()
    assert all(read_directory_tree().values())


def test_classify_keeps_the_style_of_a_vector_file_with_the_same_stem(scene):
    qml = "<qgis><renderer-v2/></qgis>"
    Path("site.gpkg").touch()
    Path("site.qml").write_text(qml)
    for _ in range(2):
        maxlik.classify(scene.image, scene.signatures, "site.tif")
    assert Path("site.qml").read_text() == qml


def test_concurrent_jobs_are_correct_and_change_no_global_setting(scene, classify_arguments):
    def get_global_settings():
        return gdal.GetCacheMax(), gdal.GetUseExceptions(), np.geterr(), dict(os.environ)

    def run_classify(output_path):
        maxlik.classify("i.tif", signatures, output_path, tile_size=64)

    original_settings = get_global_settings()
    signatures = maxlik.load_signatures(scene.signatures)
    output_paths = [f"{index}.tif" for index in range(4)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(run_classify, output_paths))
    maxlik.classify(**classify_arguments)
    expected_codes = np.tile(scene.labels, (6, 6))
    assert all(np.array_equal(read_raster(path), expected_codes) for path in output_paths)
    assert get_global_settings() == original_settings
