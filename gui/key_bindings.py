"""Single-key shortcuts, which apply to the map canvas and the panel while a tab is active."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from qgis.PyQt.QtCore import QEvent, QObject, Qt
from qgis.PyQt.QtGui import QKeyEvent
from qgis.PyQt.QtWidgets import QWidget

KeyBindings = Mapping[Qt.Key, Callable[[], None]]

# Key combinations with these modifiers are left to QGIS's shortcuts.
_SHORTCUT_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


def build_digit_bindings(on_digit: Callable[[int], None]) -> KeyBindings:
    """Return bindings that call `on_digit` with the value of the keys 0 to 9."""
    return {getattr(Qt.Key, f"Key_{digit}"): partial(on_digit, digit) for digit in range(10)}


class KeyEventFilter(QObject):
    """An event filter whose bound keys take precedence over QGIS's shortcuts."""

    def __init__(
        self, widgets: Sequence[QWidget], press_bindings: KeyBindings, release_bindings: KeyBindings
    ) -> None:
        """Create a disabled filter for the key events of `widgets`.

        Every key of `release_bindings` must also be in `press_bindings`.
        """
        super().__init__()
        self._widgets = widgets
        self._press_bindings = press_bindings
        self._release_bindings = release_bindings

    def set_enabled(self, is_enabled: bool) -> None:
        """Install the filter on its widgets if `is_enabled`, and otherwise remove it."""
        for widget in self._widgets:
            if is_enabled:
                widget.installEventFilter(self)
            else:
                widget.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Call the binding of a key `event` on the `watched` widget; return whether it is bound."""
        if event.type() == QEvent.Type.FocusOut:
            # The release event of a key that is still down would go to another widget.
            for on_release in self._release_bindings.values():
                on_release()
        if not isinstance(event, QKeyEvent) or event.modifiers() & _SHORTCUT_MODIFIERS:
            return False
        if event.key() not in self._press_bindings:
            return False
        bindings = {
            QEvent.Type.KeyPress: self._press_bindings,
            QEvent.Type.KeyRelease: self._release_bindings,
        }.get(event.type(), {})
        if event.key() in bindings and not event.isAutoRepeat():
            bindings[event.key()]()
        event.accept()  # accepting a ShortcutOverride event suppresses QGIS's shortcut
        return True
