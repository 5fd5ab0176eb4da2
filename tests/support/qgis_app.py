"""A headless QGIS application in a temporary profile, and functions that run the plugin in it."""

import atexit
import functools
import gc
import os
import shutil
import subprocess
import sys
import tempfile

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
)
from qgis.PyQt import sip

import maxlik

from . import PROJECT_ROOT

_MIN_QGIS_PROCESS_VERSION = 32800


@functools.cache
def start_qgis():
    """Start QGIS and Processing once, and return the application and the loaded plugin."""
    profile_directory = tempfile.mkdtemp(prefix="maxlik-profile-")
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = profile_directory
    atexit.register(shutil.rmtree, profile_directory, ignore_errors=True)
    app = QgsApplication([], True)
    app.initQgis()
    atexit.register(stop_qgis, app)
    sys.path.append(os.path.join(app.pkgDataPath(), "python", "plugins"))
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = maxlik.classFactory(None)
    plugin.initProcessing()
    return app, plugin


def stop_qgis(app):
    """Delete the layers that Python owns, and shut down `app`.

    The process may crash if a layer outlives QGIS, or if QGIS's caches outlive PROJ.
    """
    gc.collect()
    layers = (instance for instance in gc.get_objects() if issubclass(type(instance), QgsMapLayer))
    for layer in layers:
        if not sip.isdeleted(layer) and sip.ispyowned(layer):
            sip.delete(layer)
    app.exitQgis()


class RecordingProcessingFeedback(QgsProcessingFeedback):
    """Processing feedback that records its messages in `infos` and `warnings`."""

    def __init__(self):
        super().__init__()
        self.infos = []
        self.warnings = []

    def pushInfo(self, message):
        self.infos.append(message)

    def pushWarning(self, message):
        self.warnings.append(message)

    @property
    def text(self):
        """All recorded messages, one per line."""
        return "\n".join(self.infos + self.warnings)


def to_parameter_value(value):
    """Return `value` with each path object converted to a string, also inside lists."""
    if isinstance(value, list):
        return [to_parameter_value(element) for element in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def create_algorithm(name):
    """Return a new instance of the algorithm `maxlik:<name>`."""
    start_qgis()
    return QgsApplication.processingRegistry().createAlgorithmById(f"maxlik:{name}")


def run_algorithm(algorithm, feedback=None, **parameters):
    """Return the results of `processing.run` with `parameters` and `feedback`.

    `algorithm` is an instance, or the name of one of the plugin's algorithms.
    """
    start_qgis()
    import processing

    if isinstance(algorithm, str):
        algorithm = f"maxlik:{algorithm}"
    parameters = {name: to_parameter_value(value) for name, value in parameters.items()}
    return processing.run(algorithm, parameters, feedback=feedback or RecordingProcessingFeedback())


def get_gui_default_overrides(name):
    """Return the dialog defaults of the algorithm `name` that differ from its script defaults."""
    algorithm = create_algorithm(name)
    return {
        parameter.name(): parameter.defaultValueForGui()
        for parameter in algorithm.parameterDefinitions()
        if parameter.type() in ("enum", "number")
        and parameter.defaultValueForGui() != parameter.defaultValue()
    }


def run_and_load_layers(algorithm, outputs, **parameters):
    """Run `algorithm` with `parameters` as its dialog does, and return the styled layers by name.

    `outputs` maps output parameters to destinations, or lists the parameters of temporary outputs.
    """
    if isinstance(algorithm, str):
        algorithm = create_algorithm(algorithm)
    if not isinstance(outputs, dict):
        outputs = dict.fromkeys(outputs, "TEMPORARY_OUTPUT")
    context, feedback = QgsProcessingContext(), RecordingProcessingFeedback()
    context.setProject(QgsProject.instance())
    for name, destination in outputs.items():
        parameters[name] = QgsProcessingOutputLayerDefinition(destination, context.project())
    _, has_succeeded = algorithm.run(parameters, context, feedback)
    assert has_succeeded, feedback.text
    layers_by_name = {}
    for destination, details in context.layersToLoadOnCompletion().items():
        layer = QgsProcessingUtils.mapLayerFromString(destination, context)
        if details.postProcessor():
            details.postProcessor().postProcessLayer(layer, context, feedback)
        layers_by_name[details.name] = context.temporaryLayerStore().takeMapLayer(layer)
    return layers_by_name


def load_processing_model(name):
    """Return the Processing model `name` from resources/models."""
    start_qgis()
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(PROJECT_ROOT / "resources" / "models" / f"{name}.model3"))
    return model


def run_processing_model(name, **parameters):
    """Return the results of the Processing model `name` for `parameters`, as temporary outputs."""
    model = load_processing_model(name)
    output_names = [parameter.name() for parameter in model.destinationParameterDefinitions()]
    return run_algorithm(model, **dict.fromkeys(output_names, "TEMPORARY_OUTPUT"), **parameters)


def has_qgis_process():
    """Return whether a working `qgis_process` is installed.

    Debian's wrapper for QGIS 3.22 passes an option that the program rejects.
    """
    is_supported = Qgis.QGIS_VERSION_INT >= _MIN_QGIS_PROCESS_VERSION
    return is_supported and shutil.which("qgis_process") is not None


class QgisProcessRunner:
    """Runs `qgis_process` with a new profile in `directory`, and the plugin in `plugin_root`."""

    def __init__(self, directory, plugin_root):
        plugins_directory = directory / "plugins"
        plugins_directory.mkdir()
        (plugins_directory / "maxlik").symlink_to(plugin_root)
        self.environment = {
            **os.environ,
            "QGIS_PLUGINPATH": str(plugins_directory),
            "QGIS_CUSTOM_CONFIG_PATH": str(directory / "profile"),
        }
        self("plugins", "enable", "maxlik")

    def __call__(self, *arguments):
        """Assert that `qgis_process` succeeds with `arguments`, and return its standard output."""
        command = ["qgis_process", *map(str, arguments)]
        process = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=False
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout
