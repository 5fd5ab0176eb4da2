"""Layers that require credentials are read, and no log, error or output contains those."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsAuthMethodConfig,
    QgsProcessingException,
    QgsRasterLayer,
)

from support import PROJECT_ROOT
from support.gdal_io import read_raster, write_raster
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm

from maxlik import ReadError
from maxlik.ml_plugin.common.options import Covariance

SECRET = "opensesame"


@pytest.fixture
def host(monkeypatch):
    """Yield the address of a local HTTP server that requires `SECRET`."""
    command = [sys.executable, str(PROJECT_ROOT / "tests" / "support" / "http_server.py"), SECRET]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        host = f"127.0.0.1:{int(server.stdout.readline())}"
        # With placeholder keys and this endpoint, GDAL contacts no other host.
        settings = {"S3_ENDPOINT": host, "HTTPS": "NO", "VIRTUAL_HOSTING": "FALSE"}
        for name, value in {**settings, "ACCESS_KEY_ID": "x", "SECRET_ACCESS_KEY": "x"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield host
        server.kill()


def store_auth_config():
    """Store `SECRET` in the QGIS authentication database, and return the configuration ID."""
    manager, config = QgsApplication.authManager(), QgsAuthMethodConfig("Basic")
    assert manager.setMasterPassword("master", True)
    config.setName("tests")
    config.setConfigMap({"username": "user", "password": SECRET})
    assert manager.storeAuthenticationConfig(config)[0]
    return config.id()


@pytest.fixture(params=["authcfg", "credential", "signed"])
def build_uri(request, host):
    """Return a function that maps a file name to a layer URI with credentials."""
    if request.param == "authcfg":
        config_id = store_auth_config()
        return lambda name: f"/vsicurl/http://{host}/{name} authcfg='{config_id}'"
    if request.param == "signed":
        return lambda name: f"/vsicurl/http://{host}/{name}?download&sig={SECRET}&p=a/{SECRET}.b"
    if Qgis.QGIS_VERSION_INT < 34000:
        pytest.skip("credential options require QGIS 3.40")
    options = f"|credential:AWS_ACCESS_KEY_ID={SECRET}|credential:AWS_SECRET_ACCESS_KEY={SECRET}"
    return lambda name: f"/vsis3/bucket{host.rpartition(':')[2]}/{name}{options}"


def test_log_and_outputs_contain_no_credentials(scene, build_uri):
    paths = [write_raster(f"{name}.tif", band) for name, band in zip("abcde", scene.pixels)]
    layers, feedback = (
        [QgsRasterLayer(build_uri(path)) for path in paths],
        RecordingProcessingFeedback(),
    )
    assert all(layer.isValid() for layer in layers)
    Path("out").mkdir()
    training_parameters = {
        "ROIS": scene.rois,
        "FIELD": "code",
        "COVARIANCE": Covariance.PER_CLASS.value,
    }
    run_algorithm(
        "train",
        feedback,
        INPUT=layers,
        **training_parameters,
        OUTPUT="out/s.json",
        REPORT="out/t.html",
    )
    image = [build_uri(path) for path in paths]
    run_algorithm(
        "classify",
        feedback,
        INPUT=image,
        SIGNATURES="out/s.json",
        OUTPUT="out/m.tif",
        REPORT="out/c.html",
    )
    run_algorithm("detectchange", feedback, BEFORE=layers, AFTER=layers, REPORT="out/d.html")
    assert np.array_equal(read_raster("out/m.tif"), scene.labels)
    assert SECRET not in feedback.text
    assert [path for path in Path("out").iterdir() if SECRET.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("file_state", ["missing", "truncated"])
def test_read_error_contains_no_credentials(scene, build_uri, file_state):
    if file_state == "truncated":
        Path("i.tif").write_bytes(scene.image.read_bytes()[:60_000])
    with expect_processing_error(ReadError, "i.tif") as error:
        run_algorithm(
            "classify",
            feedback := RecordingProcessingFeedback(),
            INPUT=[build_uri("i.tif")],
            SIGNATURES=scene.signatures,
            OUTPUT="m.tif",
        )
    assert SECRET not in str(error.value) + feedback.text


def test_vector_layer_name_in_an_error_contains_no_credentials(scene, host):
    gdal.VectorTranslate("r.geojson", str(scene.rois))
    rois = f"/vsicurl/http://{host}/r.geojson?sig={SECRET}&p=a/{SECRET}"
    # QGIS 3.22 cannot open this URL, so there the parameter check fails before the job starts.
    with pytest.raises(QgsProcessingException, match='r.geojson"') as error:
        run_algorithm("train", INPUT=[scene.image], ROIS=rois, FIELD="wrong", OUTPUT="s.json")
    assert SECRET not in str(error.value)
