"""The form that prompts for the reference label of one sample point at a time."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QListWidget, QVBoxLayout, QWidget

from ...algorithms.adapters.resources import tr
from ..key_bindings import KeyEventFilter, build_digit_bindings
from ..message_bar import MessageBar
from ..signal_connections import SignalConnections
from ..widgets import create_row_layout, create_text_label, create_tool_button, set_flexible_size
from .pixel_highlighter import PixelHighlighter
from .sample_cursor import SampleCursor


class LabelForm(QWidget):
    """A prompt and a numbered class list, which exist for one labelling session.

    A date index is 0 for the before image and 1 for the after image.
    """

    completed = pyqtSignal()  # the last unlabelled point has been labelled

    def __init__(
        self,
        iface: QgisInterface,
        sample_cursor: SampleCursor,
        highlighter: PixelHighlighter,
        has_two_dates: bool,
    ) -> None:
        """Show the current point of `sample_cursor` with `highlighter` on the canvas of `iface`.

        If `has_two_dates`, the user can toggle between the before and after images.
        """
        super().__init__()
        self._canvas = iface.mapCanvas()
        self._message_bar = MessageBar(iface)
        self.sample_cursor = sample_cursor
        self.highlighter = highlighter
        self._has_two_dates = has_two_dates
        self._option_indices_by_date: dict[int, int] = {}  # selected for the current point
        self._date_index = 0
        self._typed_number = 0  # an option number that may get another digit, or 0
        self._is_point_on_map = True
        self._create_widgets()
        self._key_filter = self._create_key_filter()
        self._key_filter.set_enabled(True)
        self._connections = SignalConnections()
        self._connections.connect_signal(
            self._canvas.destinationCrsChanged, self._show_current_point
        )
        self._show_current_point()

    def teardown(self) -> None:
        """Release the keys, and restore the canvas extent and the layer visibility."""
        self._key_filter.set_enabled(False)
        self._connections.disconnect_all()
        self.highlighter.teardown()

    def reload_labels(self) -> None:
        """Update the form after an edit of the sample layer, such as an undo."""
        has_moved = self.sample_cursor.reload_labels()
        if not has_moved:
            self._update_prompt()
        elif self.sample_cursor.reference_labels:
            self._show_current_point()

    def _create_widgets(self) -> None:
        """Create and lay out the prompt, the option list and the navigation buttons."""
        self.prompt_label = create_text_label(min_line_count=3)
        self.option_list = QListWidget()
        set_flexible_size(self.option_list, min_line_count=6)
        option_names = self.sample_cursor.label_options.option_names
        self.option_list.addItems(
            [f"{number}   {name}" for number, name in enumerate(option_names, 1)]
        )
        self.option_list.itemClicked.connect(
            lambda item: self._select_option(self.option_list.row(item))
        )
        self.back_button = create_tool_button(
            tr("Back"), tr("Left arrow key"), lambda: self._move_cursor(-1), "mActionArrowLeft"
        )
        self.skip_button = create_tool_button(
            tr("Skip"), tr("Right arrow key"), lambda: self._move_cursor(1), "mActionArrowRight"
        )
        self.toggle_date_button = create_tool_button(
            tr("Toggle date (F)"), "", self._toggle_date, "mActionRefresh"
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.prompt_label)
        layout.addWidget(self.option_list, 1)
        layout.addLayout(
            create_row_layout(self.back_button, self.skip_button, None, self.toggle_date_button)
        )
        self.toggle_date_button.setVisible(self._has_two_dates)

    def _create_key_filter(self) -> KeyEventFilter:
        """Return the filter of the labelling keys, for the canvas and the form's widgets."""
        press_bindings = {
            **build_digit_bindings(self._append_digit),
            Qt.Key.Key_Return: self._confirm_typed_number,
            Qt.Key.Key_Enter: self._confirm_typed_number,
            Qt.Key.Key_Left: lambda: self._move_cursor(-1),
            Qt.Key.Key_Right: lambda: self._move_cursor(1),
            Qt.Key.Key_F: self._toggle_date,
        }
        buttons = self.back_button, self.skip_button, self.toggle_date_button
        return KeyEventFilter([self._canvas, self, self.option_list, *buttons], press_bindings, {})

    def _show_current_point(self) -> None:
        """Highlight the pixel of the current point, and discard any partial input."""
        self._option_indices_by_date = {}
        self._date_index = self._typed_number = 0
        self._is_point_on_map = self.highlighter.highlight_pixel(
            self.sample_cursor.current_point.geometry, self.sample_cursor.layer.crs()
        )
        self._update_prompt()

    def _move_cursor(self, offset: int) -> None:
        """Show the point that is `offset` points after the current one."""
        self.sample_cursor.move_by(offset)
        self._show_current_point()

    def _toggle_date(self) -> None:
        """Switch between the before and after images, if there are two."""
        if self._has_two_dates:
            self._date_index = 1 - self._date_index
            self._typed_number = 0
            self._update_prompt()

    def _append_digit(self, digit: int) -> None:
        """Append `digit` to the typed number, and confirm it if no further digit could follow."""
        option_count = self.option_list.count()
        number = 10 * self._typed_number + digit
        self._typed_number = number if number <= option_count else 0
        if self._typed_number and 10 * self._typed_number > option_count:
            self._confirm_typed_number()
        else:
            self._update_prompt()

    def _confirm_typed_number(self) -> None:
        """Select the option whose number has been typed, if any."""
        if self._typed_number:
            self._select_option(self._typed_number - 1)

    def _select_option(self, option_index: int) -> None:
        """Record `option_index` for the displayed date; label the point once each date has one."""
        if not self._is_point_on_map:
            return
        cursor, option_indices = self.sample_cursor, self._option_indices_by_date
        n_dates = cursor.label_options.n_dates
        self._typed_number = 0
        option_indices[min(self._date_index, n_dates - 1)] = option_index
        if len(option_indices) < n_dates:
            self._toggle_date()
            return
        was_complete = cursor.is_complete
        with self._message_bar.report_errors():
            cursor.label_current_point([option_indices[index] for index in range(n_dates)])
        self._show_current_point()
        if cursor.is_complete and not was_complete:
            self.completed.emit()  # ends the session, or the next key would overwrite this label

    def _update_prompt(self) -> None:
        """Show the image of the current date, the prompt and the partly typed option."""
        self.highlighter.show_date_image(self._date_index)
        cursor = self.sample_cursor
        lines = [
            tr("Point {0} of {1}").format(cursor.current_index + 1, len(cursor.reference_labels)),
            self._format_instruction(),
            self._format_input_state(),
        ]
        self.prompt_label.setText("\n".join(filter(None, lines)))
        self.option_list.setCurrentRow(self._typed_number - 1)

    def _format_instruction(self) -> str:
        """Return the line of the prompt that says what to select, or which image is displayed."""
        if not self._is_point_on_map:
            return tr("The point is outside the map. Skip it, or select the sampled map.")
        is_after = self._date_index == 1
        if self.sample_cursor.label_options.n_dates == 2:
            if is_after:
                return tr("Select the class in the after image.")
            return tr("Select the class in the before image.")
        if self._has_two_dates:
            return tr("Showing the after image.") if is_after else tr("Showing the before image.")
        return tr("Select the class of this pixel.")

    def _format_input_state(self) -> str:
        """Return the line of the prompt about partial input or the stored label, or ""."""
        if self._typed_number:
            return tr("Type another digit, or press Enter.")
        label_options = self.sample_cursor.label_options
        other_date_option = self._option_indices_by_date.get(1 - self._date_index)
        if label_options.n_dates == 2 and other_date_option is not None:
            return tr("Other date: {0}").format(label_options.option_names[other_date_option])
        class_name = self.sample_cursor.current_point.class_name
        return tr("Reference label: {0}").format(class_name) if class_name else ""
