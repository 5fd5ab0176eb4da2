"""Connections to signals whose senders outlive the receiver, such as the project and its layers."""

from __future__ import annotations

from collections.abc import Callable

from qgis.PyQt.QtCore import QMetaObject, QObject, pyqtBoundSignal


class SignalConnections:
    """A group of signal connections that are disconnected together."""

    def __init__(self) -> None:
        """Create an empty group."""
        # Each slot is referenced too. Otherwise Python would garbage-collect a slot that refers to
        # its sender.
        self._connections: list[tuple[QMetaObject.Connection, object]] = []

    def connect_signal(self, signal: pyqtBoundSignal, slot: Callable[..., object]) -> None:
        """Connect `signal` to `slot` until `disconnect_all` is called."""
        self._connections.append((signal.connect(slot), slot))

    def disconnect_all(self) -> None:
        """Disconnect every connection. This is safe even if a sender has been deleted."""
        while self._connections:
            connection, _ = self._connections.pop()
            QObject.disconnect(connection)
