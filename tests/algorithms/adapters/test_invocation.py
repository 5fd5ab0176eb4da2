"""Parameter values, defaults, the thread limit and cancellation are passed to the jobs."""

import threading
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProperty,
    QgsSettings,
)

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import read_raster, write_raster
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm

from maxlik import Cancelled, ParameterError
from maxlik.algorithms.adapters.invocation import AlgorithmInvocation
from maxlik.ml_plugin.common.options import Priors, Rule
from maxlik.ml_plugin.io.raster.dataset import RasterFile


def create_classify_invocation(**parameters):
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("maxlik:classify")
    return AlgorithmInvocation(
        algorithm, parameters, QgsProcessingContext(), RecordingProcessingFeedback()
    )


def test_getters_return_defaults_and_optional_getters_return_none_for_unset_parameters():
    invocation = create_classify_invocation(NODATA=None, CLOUD_VALUES="")
    assert invocation.get_enum("PRIORS", Priors) is Priors.EQUAL
    assert invocation.get_boolean("MASK_CLOUDS") is True
    assert invocation.get_float("SMOOTHING") == 0
    assert invocation.get_string("CLOUD_VALUES") == ""
    assert invocation.get_optional_string("CLOUD_VALUES") is None
    assert invocation.get_optional_float("NODATA") is None
    assert invocation.get_optional_integer("CLOUD_BAND") is None
    assert invocation.get_optional_file_path("PRIOR_FILE") is None
    assert invocation.get_matrix_pairs("PRIOR_TABLE") == []


def test_getters_convert_strings_and_evaluate_expressions():
    invocation = create_classify_invocation(
        RULE=Rule.SPECTRAL_ANGLE.value,
        NODATA=0,
        CLOUD_BAND="3",
        SMOOTHING=QgsProperty.fromExpression("1 / 2"),
    )
    assert invocation.get_enum("RULE", Rule) is Rule.SPECTRAL_ANGLE
    assert invocation.get_optional_float("NODATA") == 0
    assert invocation.get_optional_integer("CLOUD_BAND") == 3
    assert invocation.get_float("SMOOTHING") == 0.5


def test_get_matrix_pairs_drops_empty_rows_and_pads_the_last_row():
    invocation = create_classify_invocation(PRIOR_TABLE=[1, 0.5, "", " ", " Water "])
    assert invocation.get_matrix_pairs("PRIOR_TABLE") == [("1", "0.5"), ("Water", "")]


def test_algorithm_uses_the_processing_thread_limit(scene, monkeypatch):
    thread_ids, original_read = set(), RasterFile.read

    def record_thread_and_read(*arguments):
        thread_ids.add(threading.get_ident())
        return original_read(*arguments)

    monkeypatch.setattr(RasterFile, "read", record_thread_and_read)
    QgsSettings().setValue("Processing/Configuration/MAX_THREADS", 1)
    try:
        image = write_raster("i.tif", np.tile(scene.pixels, (1, 9, 9)))
        run_algorithm("classify", INPUT=[image], SIGNATURES=scene.signatures, OUTPUT="m.tif")
    finally:
        QgsSettings().remove("Processing/Configuration/MAX_THREADS")
    assert len(thread_ids - {threading.get_ident()}) == 1


def test_parameter_check_accepts_a_signature_file_without_an_extension(scene):
    Path("sig").write_bytes(scene.signatures.read_bytes())
    run_algorithm("classify", INPUT=[scene.image], SIGNATURES="sig", OUTPUT="m.tif")
    assert np.array_equal(read_raster("m.tif"), scene.labels)


def test_cancelled_algorithm_writes_no_output(scene):
    feedback = RecordingProcessingFeedback()
    image = write_raster("i.tif", np.tile(scene.pixels, (1, 6, 6)))
    feedback.progressChanged.connect(lambda percent: percent > 20 and feedback.cancel())
    with expect_processing_error(Cancelled):
        run_algorithm(
            "classify", feedback, INPUT=[image], SIGNATURES=scene.signatures, OUTPUT="m.tif"
        )
    assert list(Path().iterdir()) == [Path("i.tif")]


@pytest.mark.parametrize("field_parameter", [{}, {"FIELD": None}])
def test_unset_class_field_uses_its_default(field_parameter):
    image = [EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"]
    run_algorithm(
        "train",
        INPUT=image,
        ROIS=EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson",
        OUTPUT="s.json",
        **field_parameter,
    )
    run_algorithm("classify", INPUT=image, SIGNATURES="s.json", OUTPUT="m.tif")
    points = EXAMPLE_DATA_DIRECTORY / "simulated_reference.geojson"
    assert (
        run_algorithm("assessaccuracy", INPUT="m.tif", REFERENCE=points, **field_parameter)["KAPPA"]
        > 0.85
    )


def test_parameter_check_rejects_nan(scene):
    parameters = {"INPUT": [scene.image], "SIGNATURES": scene.signatures, "OUTPUT": "m.tif"}
    with pytest.raises(QgsProcessingException, match="(?i)smoothing.* cannot be .?nan"):
        run_algorithm("classify", **parameters, SMOOTHING=float("nan"))


@pytest.mark.parametrize(
    ("prior_parameters", "expected_names"),
    [
        ({"PRIOR_TABLE": [1, 0.5]}, ["PRIOR_TABLE", "PRIORS"]),
        ({"PRIOR_FILE": "p.txt"}, ["PRIOR_FILE", "PRIORS"]),
        ({"PRIOR_TABLE": [1, 0.5], "PRIOR_FILE": "p.txt"}, ["PRIOR_TABLE", "PRIOR_FILE"]),
    ],
)
def test_conflicting_prior_parameters_are_named_in_the_error(
    scene, prior_parameters, expected_names
):
    Path("p.txt").write_text("1 0.5")
    with expect_processing_error(ParameterError, *expected_names):
        run_algorithm(
            "classify",
            INPUT=[scene.image],
            SIGNATURES=scene.signatures,
            OUTPUT="m.tif",
            **prior_parameters,
        )
