"""Typed access to the parameter values, feedback and thread limit of one Processing run.

This module must load without numpy.
"""

from __future__ import annotations

from typing import Any, TypeVar

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
    QgsSettings,
)

from ...ml_plugin.common.feedback import Feedback
from ...ml_plugin.common.options import Option

ProcessingValues = dict[str, Any]  # parameters or results by name, as QGIS passes them

_OptionT = TypeVar("_OptionT", bound=Option)


def to_python_value(value: Any) -> Any:
    """Return the Python equivalent of the Qt `value`: None for NULL, and a string for a date.

    On Qt 5, NULL is a `QVariant`.
    """
    if value is None or isinstance(value, (str, int, float)):
        return value
    if hasattr(value, "isNull") and value.isNull():
        return None
    return value.toString() if hasattr(value, "toString") else value


def get_thread_limit(context_limit: int = 0) -> int | None:
    """Return the lowest of QGIS's thread limit, Processing's and `context_limit`.

    A limit below 1 is unset. Return None if all three are unset.
    """
    processing_limit = QgsSettings().value("Processing/Configuration/MAX_THREADS", 0, int)
    thread_limits = (QgsApplication.maxThreads(), processing_limit, context_limit)
    return min((limit for limit in thread_limits if limit > 0), default=None)


class _FeedbackAdapter(Feedback):
    """Forwards a job's messages and progress to `processing_feedback`, which can cancel the job."""

    def __init__(self, processing_feedback: QgsProcessingFeedback) -> None:
        self._processing_feedback = processing_feedback

    def info(self, message: str) -> None:
        self._processing_feedback.pushInfo(message)

    def warn(self, message: str) -> None:
        self._processing_feedback.pushWarning(message)

    def progress(self, fraction: float) -> None:
        self._processing_feedback.setProgress(100 * fraction)

    def cancelled(self) -> bool:
        return bool(self._processing_feedback.isCanceled())


class AlgorithmInvocation:
    """One run of `algorithm`, with the `parameters`, `context` and `feedback` that QGIS passes.

    For an unset parameter, `get_<type>` returns its default and `get_optional_<type>` returns None.
    """

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: ProcessingValues,
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self.algorithm = algorithm
        self.parameters = parameters
        self.context = context
        self.feedback = _FeedbackAdapter(feedback)

    @property
    def execution_options(self) -> ProcessingValues:
        """The `feedback` and `threads` keyword arguments of a job."""
        has_context_limit = hasattr(self.context, "maximumThreads")  # since QGIS 3.32
        context_limit = self.context.maximumThreads() if has_context_limit else 0
        return {"feedback": self.feedback, "threads": get_thread_limit(context_limit)}

    def get_raw_value(self, name: str) -> Any:
        """Return the parameter `name` unconverted, but with a data-defined override evaluated."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return to_python_value(value)

    def has_value(self, name: str) -> bool:
        """Return whether the caller set the parameter `name` to a value other than NULL or ""."""
        return self.get_raw_value(name) not in (None, "")

    def get_label(self, name: str) -> str:
        """Return the translated dialog label of the parameter `name`."""
        return str(self.algorithm.parameterDefinition(name).description())

    def get_boolean(self, name: str) -> bool:
        """Return the Boolean parameter `name`, or False if the algorithm does not define it."""
        return bool(self.algorithm.parameterAsBool(self.parameters, name, self.context))

    def get_integer(self, name: str) -> int:
        """Return the integer parameter `name`."""
        return int(self.algorithm.parameterAsInt(self.parameters, name, self.context))

    def get_optional_integer(self, name: str) -> int | None:
        """Return the integer parameter `name`, or None if it is unset."""
        return self.get_integer(name) if self.has_value(name) else None

    def get_float(self, name: str) -> float:
        """Return the floating-point parameter `name`."""
        return float(self.algorithm.parameterAsDouble(self.parameters, name, self.context))

    def get_optional_float(self, name: str) -> float | None:
        """Return the floating-point parameter `name`, or None if it is unset."""
        return self.get_float(name) if self.has_value(name) else None

    def get_string(self, name: str) -> str:
        """Return the string or field parameter `name`, or "" if it has no value and no default."""
        return self.algorithm.parameterAsString(self.parameters, name, self.context) or ""

    def get_optional_string(self, name: str) -> str | None:
        """Return the string parameter `name`, or None if it is unset."""
        return self.get_string(name) if self.has_value(name) else None

    def get_file_path(self, name: str) -> str:
        """Return the path in the input file parameter `name`."""
        return self.algorithm.parameterAsFile(self.parameters, name, self.context) or ""

    def get_optional_file_path(self, name: str) -> str | None:
        """Return the path in the input file parameter `name`, or None if it is unset."""
        return self.get_file_path(name) if self.has_value(name) else None

    def get_enum(self, name: str, enum_type: type[_OptionT]) -> _OptionT:
        """Return the member of `enum_type` that the parameter `name` selects."""
        return enum_type.parse(self.algorithm.parameterAsEnum(self.parameters, name, self.context))

    def get_enum_indices(self, name: str) -> list[int]:
        """Return the indices of the options that the multiple-choice parameter `name` selects."""
        if not self.has_value(name):
            return []
        return list(self.algorithm.parameterAsEnums(self.parameters, name, self.context))

    def get_feature_source(self, name: str) -> QgsProcessingFeatureSource | None:
        """Return the feature source parameter `name`, or None if QGIS cannot open it."""
        return self.algorithm.parameterAsSource(self.parameters, name, self.context)

    def get_matrix_rows(self, name: str, n_columns: int) -> list[list[str]]:
        """Return the non-empty rows of the matrix parameter `name`, as `n_columns` strings each."""
        if not self.has_value(name):
            return []
        values = self.algorithm.parameterAsMatrix(self.parameters, name, self.context)
        cells = ["" if cell is None else str(cell).strip() for cell in map(to_python_value, values)]
        cells += [""] * (-len(cells) % n_columns)  # pads an incomplete last row
        rows = (cells[start : start + n_columns] for start in range(0, len(cells), n_columns))
        return [row for row in rows if any(row)]

    def get_matrix_pairs(self, name: str) -> list[tuple[str, str]]:
        """Return the non-empty rows of the two-column matrix parameter `name`."""
        return [(key, value) for key, value in self.get_matrix_rows(name, n_columns=2)]
