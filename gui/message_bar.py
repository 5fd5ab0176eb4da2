"""Messages in QGIS's message bar. They are HTML-escaped, since they can quote user input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from pathlib import Path

from qgis.core import Qgis
from qgis.gui import QgisInterface

from ..algorithms.adapters.resources import tr
from ..ml_plugin.common.errors import MaxlikError

_INFO_TIMEOUT_SECONDS = 15
_NO_TIMEOUT = 0  # QGIS shows the message until the user closes it


def render_message_with_links(text: str, links: Mapping[str, Path]) -> str:
    """Return HTML of the escaped `text`, followed by `links`, which maps link texts to files."""
    anchors = [f'<a href="{path.as_uri()}">{escape(name)}</a>' for name, path in links.items()]
    return " ".join([escape(text), " · ".join(anchors)])


class MessageBar:
    """QGIS's message bar, with the plugin's name as the title of each message."""

    def __init__(self, iface: QgisInterface) -> None:
        """Wrap the message bar of `iface`."""
        self._qgis_bar = iface.messageBar()

    def push_info(self, text: str, links: Mapping[str, Path] | None = None) -> None:
        """Show `text` for a few seconds, or until it is closed if it has `links` to files."""
        html = render_message_with_links(text, links or {})
        timeout = _NO_TIMEOUT if links else _INFO_TIMEOUT_SECONDS
        self._qgis_bar.pushMessage(tr("Maximum Likelihood"), html, Qgis.MessageLevel.Info, timeout)

    def push_warning(self, text: str) -> None:
        """Show `text` as a warning until it is closed."""
        self._qgis_bar.pushMessage(
            tr("Maximum Likelihood"), escape(text), Qgis.MessageLevel.Warning, _NO_TIMEOUT
        )

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch a `MaxlikError` in the block, and show its message as a warning."""
        try:
            yield
        except MaxlikError as error:
            self.push_warning(str(error))
