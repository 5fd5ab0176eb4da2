"""The base classes of the algorithms. This module must load without numpy."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from threading import Thread
from typing import ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterMultipleLayers,
)
from qgis.PyQt.QtGui import QIcon

from ..ml_plugin.common.errors import MaxlikError, redact_secrets
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.resources import get_icon_path, load_icon, tr

# The modules whose import is slow, because they load numpy, scipy and most of the library.
_PRELOADED_MODULES = (
    "..ml_plugin.jobs.train.job",
    "..ml_plugin.jobs.classify.job",
    "..ml_plugin.jobs.detect_change.job",
    "scipy.special",
    "scipy.linalg",
)


def format_missing_scipy_message() -> str:
    """Return the translated error message for a QGIS installation without scipy."""
    return tr(
        "This plugin needs scipy, which is not installed. Install scipy in the Python environment "
        "of QGIS, and restart QGIS."
    )


def format_out_of_memory_message() -> str:
    """Return the translated error message for a `MemoryError`."""
    return tr("Out of memory. Close other programs, or use fewer threads or bands.")


def _preload_modules() -> None:
    """Import `_PRELOADED_MODULES`."""
    for module_name in _PRELOADED_MODULES:
        import_module(module_name, __package__)


class MaxlikAlgorithm(QgsProcessingAlgorithm):
    """Base class of the algorithms, which converts library errors to Processing errors.

    A subclass defines its parameters in `initAlgorithm`, and passes their values to its job in
    `run_job`. It imports the job and the layer adapters inside `run_job`, so that numpy and scipy
    load on first use and not when QGIS starts.
    """

    ALGORITHM_ID: ClassVar[str]

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        """Run the job with the parameters of `invocation`, and return the results by name."""
        raise NotImplementedError

    def get_help_paragraphs(self) -> list[str]:
        """Return the translated paragraphs of the help panel, starting with a one-line summary."""
        raise NotImplementedError

    def name(self) -> str:
        return self.ALGORITHM_ID

    def createInstance(self) -> MaxlikAlgorithm:
        return type(self)()

    def icon(self) -> QIcon:
        return load_icon(self.ALGORITHM_ID)

    def svgIconPath(self) -> str:
        return get_icon_path(self.ALGORITHM_ID)

    def shortDescription(self) -> str:
        return self.get_help_paragraphs()[0]

    def shortHelpString(self) -> str:
        return "\n".join(self.get_help_paragraphs())

    def createCustomParametersWidget(self, parent: object = None) -> None:
        """Preload the library in the background, and return None to get the standard dialog."""
        if find_spec("scipy") is not None:
            Thread(target=_preload_modules, name="maxlik-loading").start()

    def validateInputCrs(self, parameters: ProcessingValues, context: QgsProcessingContext) -> bool:
        """Accept inputs with different CRSs, because the jobs reproject them."""
        return True

    def checkParameterValues(
        self, parameters: ProcessingValues, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """Return whether `parameters` are valid in `context`, and the error message if not.

        Multiple-layer parameters are validated later, when the job opens them. The check in QGIS
        would compute raster statistics, and would reject subdatasets.
        """
        for definition in self.parameterDefinitions():
            if definition.type() == QgsProcessingParameterMultipleLayers.typeName():
                continue
            value = parameters.get(definition.name())
            if value is None:
                value = definition.defaultValue()
            if definition.checkValueIsAcceptable(value, context):
                continue
            label = f"{definition.description()} ({definition.name()})"
            if value in (None, "", []):
                return False, tr("{0} is missing.").format(label)
            message = tr(
                "{0} cannot be {1}. Check the valid range, or that the file or layer exists."
            )
            return False, redact_secrets(message.format(label, f'"{value}"'))
        return True, ""

    def processAlgorithm(
        self,
        parameters: ProcessingValues,
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> ProcessingValues:
        """Run the job, and report a library error by its message, without a traceback."""
        if find_spec("scipy") is None:
            raise QgsProcessingException(format_missing_scipy_message())
        feedback = feedback or QgsProcessingFeedback()
        try:
            return self.run_job(AlgorithmInvocation(self, parameters, context, feedback))
        except MaxlikError as error:
            message = str(error)
        except MemoryError:
            message = format_out_of_memory_message()
        # Raised outside the handler, so that it does not keep the job's frames and arrays alive.
        raise QgsProcessingException(message)


class AssessmentAlgorithm(MaxlikAlgorithm):
    """Base class of the algorithms that post-process a class map, or assess areas and accuracy."""

    def group(self) -> str:
        return tr("Areas and accuracy")

    def groupId(self) -> str:
        return "validation"  # a released identifier
