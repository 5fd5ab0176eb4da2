"""The Label tab, which draws a reference sample, labels it and assesses the map's accuracy."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QLocale, Qt
from qgis.PyQt.QtWidgets import (
    QFormLayout,
    QInputDialog,
    QLabel,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.adapters.invocation import ProcessingValues
from ...algorithms.adapters.raster_layers import convert_raster_layer
from ...algorithms.adapters.recent_inputs import (
    is_class_map_layer,
    is_gdal_raster_layer,
    is_image_layer,
    recent_inputs,
)
from ...algorithms.adapters.resources import tr
from ...ml_plugin.common.errors import ParameterError
from ...ml_plugin.common.limits import MAX_SAMPLE_POINTS
from ...ml_plugin.io.image.image import Image
from ...ml_plugin.io.raster.stored_legend import StoredLegend
from ...ml_plugin.io.vector.features import REFERENCE_FIELD
from ..algorithm_runner import AlgorithmRunner
from ..message_bar import MessageBar, render_message_with_links
from ..output_files import add_layer_on_top, find_unused_path
from ..signal_connections import SignalConnections
from ..widgets import (
    LayerComboBox,
    SaveEditsButton,
    create_debounce_timer,
    create_push_button,
    create_row_layout,
    create_text_label,
    create_tool_button,
)
from .label_form import LabelForm
from .pixel_highlighter import PixelHighlighter, has_visible_basemap, restore_layer_visibility
from .sample_cursor import SampleCursor, is_reference_sample_layer, read_reference_labels

_DEFAULT_SAMPLE_SIZE = 500  # the default SIZE of maxlik:samplemap
_HIDDEN_LAYERS_KEY = "hid"  # the project setting that lists the layers hidden during labelling


def _is_single_band_raster(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a GDAL raster with one band."""
    return is_gdal_raster_layer(layer) and layer.bandCount() == 1


class LabelTab(QWidget):
    """The Label tab. Its `label_form` is None except during a labelling session."""

    def __init__(self, iface: QgisInterface, connections: SignalConnections) -> None:
        """Create the tab for `iface`, and register project signals in `connections`."""
        super().__init__()
        self._iface = iface
        self._message_bar = MessageBar(iface)
        self._sample_connections = SignalConnections()
        self.label_form: LabelForm | None = None
        self._create_widgets(connections)
        self._create_layout()
        self._combos_by_setting_key = {
            "map": self.map_combo,
            "sample": self.sample_combo,
            "earlier": self.image_combo,
            "later": self.after_image_combo,
        }
        self._debounce_timer = create_debounce_timer(self, self._update_widgets)
        for combo in self._combos_by_setting_key.values():
            combo.layer_changed.connect(self._on_selection_changed)
        self.runner.busy_changed.connect(self._update_widgets)
        self.save_button.save_failed.connect(self._message_bar.push_warning)
        self._update_widgets()

    @property
    def is_busy(self) -> bool:
        """Whether an update is scheduled or an algorithm is running."""
        return self._debounce_timer.isActive() or self.runner.is_busy

    def set_active(self, is_active: bool) -> None:
        """Select default inputs if `is_active`, and otherwise end any labelling session."""
        if is_active:
            self._select_default_inputs()
        else:
            self._stop_labelling()

    def get_settings(self) -> dict[str, str]:
        """Return the settings to store in the project.

        They list the layers that a labelling session has hidden, so that a project that is saved
        during the session shows them again when it is opened.
        """
        settings = {key: combo.layer_id for key, combo in self._combos_by_setting_key.items()}
        hidden_ids = self.label_form.highlighter.saved_visible_layer_ids if self.label_form else []
        settings[_HIDDEN_LAYERS_KEY] = " ".join(hidden_ids)
        return settings

    def restore_settings(self, settings: Mapping[str, str]) -> None:
        """Apply `settings` from `get_settings`."""
        for key, combo in self._combos_by_setting_key.items():
            combo.select_layer(settings.get(key))
        if hidden_ids := settings.get(_HIDDEN_LAYERS_KEY):
            image_ids = [self.image_combo.layer_id, self.after_image_combo.layer_id]
            restore_layer_visibility(hidden_ids.split(), image_ids)

    def teardown(self) -> None:
        """End any labelling session, cancel any algorithm, and disconnect from the sample layer."""
        self._stop_labelling()
        self.runner.cancel_and_wait()
        self._debounce_timer.stop()
        self._sample_connections.disconnect_all()
        self.save_button.set_layer(None)

    def _create_widgets(self, connections: SignalConnections) -> None:
        """Create the tab's widgets, which register their project signals in `connections`."""
        self.map_combo = LayerComboBox(
            _is_single_band_raster, tr("The class map or change map to assess."), connections
        )
        self.sample_combo = LayerComboBox(
            is_reference_sample_layer, tr('A point layer with a "reference" field.'), connections
        )
        self.image_combo = LayerComboBox(
            is_image_layer,
            tr("The reference image. For a change map, the before image."),
            connections,
        )
        self.after_image_combo = LayerComboBox(
            is_image_layer, tr("Required only for a change map."), connections
        )
        self.image_label = QLabel()
        self.new_sample_button = create_tool_button(
            tr("New…"), tr("Draw a reference sample"), self._draw_sample
        )
        self.start_button = create_push_button("", "", self._toggle_labelling)
        self.assess_button = create_push_button(
            tr("Assess accuracy"),
            tr("Runs in the background, and is recorded in the Processing history."),
            self._assess_accuracy,
        )
        self.status_label = create_text_label()
        self.progress_bar = QProgressBar()
        self.progress_bar.setFormat(tr("%v of %m labelled"))
        self.save_button = SaveEditsButton()
        self.result_label = create_text_label()
        self.result_label.setTextFormat(Qt.TextFormat.RichText)
        self.result_label.setOpenExternalLinks(True)
        self.runner = AlgorithmRunner(self._message_bar, connections)

    def _create_layout(self) -> None:
        """Lay out the widgets, with an empty slot for the label form."""
        input_layout = QFormLayout()
        input_layout.addRow(tr("Map"), self.map_combo)
        sample_row = create_row_layout(
            self.sample_combo, self.new_sample_button, stretch_widget=self.sample_combo
        )
        input_layout.addRow(tr("Sample"), sample_row)
        input_layout.addRow(self.image_label, self.image_combo)
        input_layout.addRow(tr("After image"), self.after_image_combo)
        self._label_form_layout = QVBoxLayout()
        layout = QVBoxLayout(self)
        layout.addLayout(input_layout)
        layout.addWidget(self.start_button)
        layout.addWidget(self.status_label)
        layout.addLayout(self._label_form_layout, 100)
        layout.addStretch(1)
        layout.addWidget(self.result_label)
        layout.addLayout(
            create_row_layout(self.progress_bar, self.save_button, stretch_widget=self.progress_bar)
        )
        layout.addWidget(self.assess_button)
        layout.addWidget(self.runner)

    def _select_default_inputs(self) -> None:
        """Fill each empty input with the most recently used layer, or with the only candidate."""
        map_ids = [
            layer.id() for layer in self.map_combo.available_layers if is_class_map_layer(layer)
        ]
        if recent_inputs.class_map_layer_id:
            map_ids = [recent_inputs.class_map_layer_id]
        sample_ids = [layer.id() for layer in self.sample_combo.available_layers]
        for combo, candidate_ids in (
            (self.map_combo, map_ids),
            (self.sample_combo, sample_ids),
            (self.image_combo, recent_inputs.image_layer_ids),
        ):
            if not combo.layer_id and len(candidate_ids) == 1:
                combo.select_layer(candidate_ids[0])

    def _on_selection_changed(self) -> None:
        """End any labelling session, and connect to the signals of the selected sample layer."""
        self._stop_labelling()
        self._sample_connections.disconnect_all()
        self.result_label.clear()
        if (sample_layer := self.sample_combo.current_layer) is not None:
            edit_signals = sample_layer.layerModified, sample_layer.afterRollBack
            reload_signals = sample_layer.afterCommitChanges, sample_layer.subsetStringChanged
            for signal in (*edit_signals, *reload_signals):
                self._sample_connections.connect_signal(
                    signal, lambda: self._debounce_timer.start()
                )
            for signal in edit_signals:
                self._sample_connections.connect_signal(signal, self.result_label.clear)
        self.save_button.set_layer(sample_layer)
        self._update_widgets()

    def _update_widgets(self) -> None:
        """Read the sample's labels, and update the progress bar, the buttons and the status."""
        sample_layer = self.sample_combo.current_layer
        has_map = bool(self.map_combo.layer_id)
        has_sample = sample_layer is not None and is_reference_sample_layer(sample_layer)
        labels: dict[int, str] = {}
        if self.label_form and has_sample:
            self.label_form.reload_labels()
            labels = self.label_form.sample_cursor.reference_labels
        if not labels:
            self._close_label_form()
            labels = read_reference_labels(sample_layer) if has_sample else {}
        labelled_count = sum(map(bool, labels.values()))

        self.image_label.setText(
            tr("Before image") if self.after_image_combo.layer_id else tr("Image")
        )
        self.progress_bar.setRange(0, max(1, len(labels)))
        self.progress_bar.setValue(labelled_count)
        self.progress_bar.setTextVisible(bool(labels))
        self.new_sample_button.setEnabled(has_map and not self.runner.is_busy)
        self.start_button.setText(
            tr("Stop labelling") if self.label_form else tr("Start labelling")
        )
        self.start_button.setEnabled(has_map and has_sample)
        self.assess_button.setEnabled(has_map and labelled_count > 0)
        self.assess_button.setVisible(not self.runner.is_busy)
        self.status_label.setText(self._format_next_step_hint(labelled_count, len(labels)))

    def _format_next_step_hint(self, labelled_count: int, point_count: int) -> str:
        """Return the next step for a sample with `labelled_count` of `point_count` labels."""
        if not self.map_combo.layer_id:
            return tr("Select the map to assess.")
        if not self.sample_combo.layer_id:
            return tr("Click New to draw a stratified random sample.")
        if self.label_form:
            return tr("Type the class number of the outlined pixel.")
        if labelled_count == point_count > 0:
            return tr("All points are labelled. Click Save, then Assess accuracy.")
        return tr("Other layers are hidden during labelling, so the map cannot bias the labels.")

    def _toggle_labelling(self) -> None:
        """Start a labelling session, or stop the current one."""
        if self.label_form:
            self._stop_labelling()
            return
        with self._message_bar.report_errors():
            self._open_label_form()
        self._update_widgets()

    def _stop_labelling(self) -> None:
        """End the labelling session, if there is one, and update the widgets."""
        if self.label_form:
            self._close_label_form()
            self._update_widgets()

    def _open_label_form(self) -> None:
        """Create the label form, or raise `MaxlikError` if the selected inputs are unusable."""
        transform_context = QgsProject.instance().transformContext()
        class_map = Image(convert_raster_layer(self.map_combo.current_layer, transform_context))
        map_legend = StoredLegend(class_map.bands[0]).legend
        sample_cursor = SampleCursor(self.sample_combo.current_layer, map_legend)
        image_ids = self._get_reference_image_ids(sample_cursor.label_options.is_change_map)
        canvas = self._iface.mapCanvas()
        highlighter = PixelHighlighter(canvas, class_map.grid, image_ids)
        self.label_form = LabelForm(
            self._iface, sample_cursor, highlighter, has_two_dates=len(image_ids) == 2
        )
        self.label_form.completed.connect(self._stop_labelling)
        self.result_label.clear()
        self._label_form_layout.addWidget(self.label_form)
        self._iface.setActiveLayer(sample_cursor.layer)  # Undo applies to the active layer
        canvas.setFocus()

    def _get_reference_image_ids(self, is_change_map: bool) -> list[str]:
        """Return the layer ids of two images if `is_change_map`, and otherwise of at most one.

        Raise `ParameterError` if neither these images nor a basemap can serve as the reference.
        """
        combos = self.image_combo, self.after_image_combo
        image_ids = [combo.layer_id for combo in combos if combo.layer_id]
        if not is_change_map:
            image_ids = image_ids[:1]
        elif len(set(image_ids)) < 2:
            raise ParameterError(
                tr("A change map needs two different images. Select Image and After image.")
            )
        has_imagery = image_ids or has_visible_basemap(self._iface.mapCanvas())
        if self.map_combo.layer_id in image_ids or not has_imagery:
            raise ParameterError(
                tr("No reference image. Select an image other than the map, or show a basemap.")
            )
        return image_ids

    def _close_label_form(self) -> None:
        """Tear down and delete the label form, if there is one."""
        if label_form := self.label_form:
            self.label_form = None
            label_form.teardown()
            label_form.hide()
            label_form.deleteLater()

    def _draw_sample(self) -> None:
        """Prompt for a sample size, and run `maxlik:samplemap` on the selected map."""
        title, prompt = tr("Draw a reference sample"), tr("Number of points")
        sample_size, is_accepted = QInputDialog.getInt(
            self, title, prompt, _DEFAULT_SAMPLE_SIZE, 1, MAX_SAMPLE_POINTS
        )
        if is_accepted and (map_layer := self.map_combo.current_layer) is not None:
            path = find_unused_path(map_layer, "sample", ".gpkg")
            parameters = {"INPUT": map_layer.id(), "SIZE": sample_size, "OUTPUT": str(path)}
            self.runner.start_algorithm("samplemap", parameters, [map_layer], self._load_sample)

    def _load_sample(self, results: ProcessingValues) -> None:
        """Add the sample in the `results` of `maxlik:samplemap` to the project, and select it."""
        path = Path(results["OUTPUT"])
        self.sample_combo.select_layer(add_layer_on_top(QgsVectorLayer(str(path), path.stem)))
        self._message_bar.push_info(tr("Reference sample saved to {0}.").format(path))

    def _assess_accuracy(self) -> None:
        """Run `maxlik:assessaccuracy` on the selected map and sample."""
        self._stop_labelling()
        map_layer, sample_layer = self.map_combo.current_layer, self.sample_combo.current_layer
        report_path = find_unused_path(map_layer, "accuracy", ".html")
        table_path = report_path.with_suffix(".csv")
        parameters = {
            "INPUT": self.map_combo.layer_id,
            "REFERENCE": self.sample_combo.layer_id,
            "FIELD": REFERENCE_FIELD,
            "OUTPUT": str(table_path),
            "REPORT": str(report_path),
        }

        def show_results(results: ProcessingValues) -> None:
            """Show the overall accuracy in `results`, with links to the output files."""
            percent = QLocale().toString(100 * results["OVERALL_ACCURACY"], "f", 1)
            text = tr(
                "Overall accuracy: {0} %. The report has area estimates and confidence intervals."
            )
            links = {tr("Accuracy report"): report_path, tr("Accuracy table"): table_path}
            self.result_label.setText(render_message_with_links(text.format(percent), links))

        self.runner.start_algorithm(
            "assessaccuracy", parameters, [map_layer, sample_layer], show_results
        )
