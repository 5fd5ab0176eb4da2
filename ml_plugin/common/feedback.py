"""The callback interface for log messages, progress and cancellation."""

import logging

from .errors import Cancelled

_LOGGER = logging.getLogger("maxlik")


class Feedback:
    """Receiver of a job's messages and progress, which can also cancel the job.

    This base class sends messages to the ``maxlik`` logger, ignores progress and never cancels.
    Override any of `info`, `warn`, `progress` and `cancelled`, and pass an instance as `feedback`.

    Examples
    --------
    >>> class PrintProgress(maxlik.Feedback):
    ...     def progress(self, fraction):
    ...         print(f"{fraction:.0%}")
    >>> result = maxlik.classify("image.tif", signatures, "map.tif", feedback=PrintProgress())
    """

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def info(self, message: str) -> None:
        """Log an informational message.

        Parameters
        ----------
        message : str
            The text, which this class logs at level ``INFO``.
        """
        _LOGGER.info(message)

    def warn(self, message: str) -> None:
        """Log a warning about a condition that does not stop the job.

        Parameters
        ----------
        message : str
            The text, which this class logs at level ``WARNING``.
        """
        _LOGGER.warning(message)

    def progress(self, fraction: float) -> None:
        """Receive the progress of the job.

        Parameters
        ----------
        fraction : float
            The completed fraction of the job, from 0 to 1.
        """

    def cancelled(self) -> bool:
        """Return whether cancellation has been requested. A running job polls this method.

        Returns
        -------
        bool
            True to stop the job, which then raises `Cancelled`.
        """
        return False

    def raise_if_cancelled(self) -> None:
        """Stop the job if cancellation has been requested.

        Raises
        ------
        Cancelled
            If `cancelled` returns True.
        """
        if self.cancelled():
            raise Cancelled("Cancelled. No output was written.")


class WarningRecorder(Feedback):
    """A wrapper of `feedback` that forwards each distinct warning once and lists it in `warnings`.

    All other calls are forwarded unchanged.
    """

    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback
        self.warnings: list[str] = []

    def info(self, message: str) -> None:
        self._feedback.info(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._feedback.warn(message)

    def progress(self, fraction: float) -> None:
        self._feedback.progress(fraction)

    def cancelled(self) -> bool:
        return self._feedback.cancelled()
