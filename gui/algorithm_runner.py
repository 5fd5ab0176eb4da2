"""Background execution of a Processing algorithm, with a progress bar and a history entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from qgis.core import (
    QgsApplication,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
)
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QWidget

from ..algorithms.adapters.invocation import ProcessingValues
from ..algorithms.adapters.resources import tr
from .message_bar import MessageBar
from .signal_connections import SignalConnections
from .widgets import create_row_layout, create_tool_button


class _WarningCollector(QgsProcessingFeedback):
    """Processing feedback that collects warnings and errors in `messages`."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def pushWarning(self, message: str) -> None:
        self.messages.append(message)

    def reportError(self, message: str, fatalError: bool = False) -> None:  # noqa: N803
        self.messages.append(message)


class _AlgorithmRun:
    """A Processing task, with references to the objects that it points to but does not own."""

    def __init__(
        self, algorithm_name: str, parameters: ProcessingValues, input_layers: Sequence[QgsMapLayer]
    ) -> None:
        """Create the task of `algorithm_name` with `parameters`, which reads `input_layers`."""
        registry = QgsApplication.processingRegistry()
        self.algorithm = registry.createAlgorithmById(f"maxlik:{algorithm_name}")
        self.feedback = _WarningCollector()
        self.context = QgsProcessingContext()
        self.context.setProject(QgsProject.instance())
        self.input_layer_ids = {layer.id() for layer in input_layers}
        _add_history_entry(self.algorithm, parameters, self.context)
        self.task = QgsProcessingAlgRunnerTask(
            self.algorithm, parameters, self.context, self.feedback
        )
        self.task.setDependentLayers(input_layers)


class AlgorithmRunner(QWidget):
    """A progress bar and a Cancel button, which are visible while an algorithm runs."""

    busy_changed = pyqtSignal()
    # A run must stay referenced until its task ends, even if this widget is deleted before then.
    _unfinished_runs: ClassVar[set[_AlgorithmRun]] = set()

    def __init__(self, message_bar: MessageBar, connections: SignalConnections) -> None:
        """Show warnings in `message_bar`, and register project signals in `connections`."""
        super().__init__()
        self._message_bar = message_bar
        self._current_run: _AlgorithmRun | None = None
        self._progress_bar = QProgressBar()
        cancel_button = create_tool_button(tr("Cancel"), "", self.cancel)
        layout = create_row_layout(
            self._progress_bar, cancel_button, stretch_widget=self._progress_bar
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()
        connections.connect_signal(
            QgsProject.instance().layersWillBeRemoved["QStringList"], self._on_layers_removing
        )

    @property
    def is_busy(self) -> bool:
        """Whether an algorithm is running."""
        return self._current_run is not None

    def start_algorithm(
        self,
        algorithm_name: str,
        parameters: ProcessingValues,
        input_layers: Sequence[QgsMapLayer],
        on_success: Callable[[ProcessingValues], None],
    ) -> None:
        """Start `maxlik:<algorithm_name>` with `parameters` in QGIS's task manager.

        `on_success` gets the results, unless the run fails or is cancelled. Removing any of
        `input_layers` from the project cancels the run.
        """
        self._current_run = run = _AlgorithmRun(algorithm_name, parameters, input_layers)
        self._unfinished_runs.add(run)
        self._progress_bar.setFormat(run.algorithm.displayName())
        self._progress_bar.setValue(0)
        run.task.progressChanged.connect(self._show_progress)
        run.task.executed.connect(
            lambda succeeded, results: self._on_executed(run, succeeded, results, on_success)
        )
        QgsApplication.taskManager().addTask(run.task)
        self.show()
        self.busy_changed.emit()

    def cancel(self) -> None:
        """Request cancellation of the current run, if there is one."""
        if self._current_run is not None:
            self._current_run.feedback.cancel()

    def cancel_and_wait(self) -> None:
        """Cancel the current run, and block until it has released its input layers."""
        if (run := self._current_run) is not None:
            self.cancel()
            self._clear_current_run()
            run.task.waitForFinished()

    def _on_layers_removing(self, layer_ids: list[str]) -> None:
        """Cancel the current run if it reads any of `layer_ids`."""
        run = self._current_run
        if run is not None and run.input_layer_ids.intersection(layer_ids):
            self.cancel_and_wait()

    def _show_progress(self, percent: float) -> None:
        """Set the progress bar to `percent`."""
        self._progress_bar.setValue(round(percent))

    def _clear_current_run(self) -> None:
        """Return to the idle state, in which the widget is hidden."""
        self._current_run = None
        self.hide()
        self.busy_changed.emit()

    def _on_executed(
        self,
        run: _AlgorithmRun,
        succeeded: bool,
        results: ProcessingValues,
        on_success: Callable[[ProcessingValues], None],
    ) -> None:
        """Pass `results` to `on_success` if `run` `succeeded`, and show its warnings and errors."""
        self._unfinished_runs.discard(run)
        if run is not self._current_run:
            return
        self._clear_current_run()
        if run.feedback.isCanceled():
            return
        if succeeded:
            on_success(results)
        for message in run.feedback.messages:
            self._message_bar.push_warning(message)


def _add_history_entry(
    algorithm: QgsProcessingAlgorithm, parameters: ProcessingValues, context: QgsProcessingContext
) -> None:
    """Record `algorithm` with `parameters`, evaluated in `context`, in the Processing history."""
    command = algorithm.asPythonCommand(parameters, context)
    if not hasattr(QgsGui, "historyProviderRegistry"):  # before QGIS 3.24
        from processing.core.ProcessingLog import ProcessingLog

        ProcessingLog.addToLog(command)
        return
    entry = {
        "algorithm_id": algorithm.id(),
        "python_command": command,
        "parameters": algorithm.asMap(parameters, context),
    }
    QgsGui.historyProviderRegistry().addEntry("processing", entry)
