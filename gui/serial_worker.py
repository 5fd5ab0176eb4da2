"""A background thread that runs tasks in order and delivers their results on the GUI thread."""

from __future__ import annotations

from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ..algorithms.adapters.invocation import get_thread_limit
from ..algorithms.base import format_out_of_memory_message
from ..ml_plugin.common.errors import MaxlikError
from ..ml_plugin.common.feedback import Feedback
from ..ml_plugin.engine.executor import TileEngine

_Result = TypeVar("_Result")
_SHUTDOWN_TIMEOUT_SECONDS = 5


class _CancellationToken(Feedback):
    """The cancellation flag of one task. It discards messages, since the panel has no log."""

    is_cancelled = False

    def info(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    def cancelled(self) -> bool:
        return self.is_cancelled


class SerialWorker(QObject):
    """A task queue with one background thread. The result of a cancelled task is discarded."""

    _task_finished = pyqtSignal(object, object, object)  # future, token, result callback

    def __init__(self, on_error: Callable[[str], None]) -> None:
        """Call `on_error` with the message of any `MaxlikError` or `MemoryError` of a task."""
        super().__init__()
        self._on_error = on_error
        self._executor = futures.ThreadPoolExecutor(1, "maxlik-panel")
        self._pending_tokens: dict[futures.Future, _CancellationToken] = {}
        self._task_finished.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether a task that is not cancelled has yet to deliver its result."""
        return not all(token.is_cancelled for token in self._pending_tokens.values())

    def submit_task(
        self, task: Callable[[TileEngine], _Result], on_result: Callable[[_Result], None]
    ) -> None:
        """Queue `task` after the pending ones; `on_result` gets its result on the GUI thread."""
        token = _CancellationToken()
        future = self._executor.submit(task, TileEngine(token, get_thread_limit()))
        self._pending_tokens[future] = token
        future.add_done_callback(
            lambda done_future: self._task_finished.emit(done_future, token, on_result)
        )

    def replace_tasks(
        self, task: Callable[[TileEngine], _Result], on_result: Callable[[_Result], None]
    ) -> None:
        """Cancel the pending tasks, and submit `task` with its callback `on_result`."""
        self.cancel_tasks()
        self.submit_task(task, on_result)

    def cancel_tasks(self) -> None:
        """Cancel the running task and the queued ones, without waiting."""
        for future, token in self._pending_tokens.items():
            token.is_cancelled = True
            future.cancel()

    def close(self) -> None:
        """Cancel all tasks and wait for the running one, since QGIS may shut GDAL down next."""
        self.cancel_tasks()
        running_futures = [future for future in self._pending_tokens if future.running()]
        futures.wait(running_futures, _SHUTDOWN_TIMEOUT_SECONDS)
        self._executor.shutdown(wait=False)

    def _deliver_result(
        self, future: futures.Future, token: _CancellationToken, on_result: Callable[..., None]
    ) -> None:
        """Pass the result of `future` to `on_result`, unless `token` is cancelled."""
        del self._pending_tokens[future]
        if token.is_cancelled:
            return
        try:
            result = future.result()
        except MaxlikError as error:
            self._on_error(str(error))
        except MemoryError:
            self._on_error(format_out_of_memory_message())
        else:
            on_result(result)
