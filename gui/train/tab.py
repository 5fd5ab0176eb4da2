"""The Train tab, which lays out its widgets and connects them to the preview controller."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsPointXY, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QLocale, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QSlider, QVBoxLayout, QWidget

from ...algorithms.adapters.raster_layers import convert_raster_layer
from ...algorithms.adapters.resources import tr
from ...algorithms.adapters.vector_layers import RoiSnapshot
from ...algorithms.train import get_model_display_names
from ...ml_plugin.common.options import ModelType
from ..algorithm_runner import AlgorithmRunner
from ..key_bindings import KeyEventFilter, build_digit_bindings
from ..message_bar import MessageBar
from ..signal_connections import SignalConnections
from ..widgets import (
    CompactComboBox,
    SaveEditsButton,
    create_debounce_timer,
    create_menu_button,
    create_push_button,
    create_row_layout,
    create_text_label,
    create_tool_button,
)
from .class_list import ClassListWidget
from .diagnostics_list import DiagnosticsListWidget
from .full_classification import (
    FullClassificationWorkflow,
    find_visible_result_nodes,
    prompt_output_path,
)
from .input_selector import InputSelector
from .preview_controller import AddRoiCallback, PreviewController, PreviewMode
from .roi_layer import RoiLayer
from .roi_toolbar import DEFAULT_GROW_TOLERANCE, RoiToolbar
from .spectral_plot import SpectralPlot
from .status_text import format_next_step_hint, format_preview_status

_DEFAULT_OPACITY_PERCENT = 60
_ROI_ZOOM_OUT_FACTOR = 4  # the canvas extent around a single selected ROI, relative to its size


class TrainTab(QWidget):
    """The Train tab. It trains and previews only while it is active."""

    classified = pyqtSignal(str)  # the layer id of a new class map

    def __init__(self, iface: QgisInterface, connections: SignalConnections) -> None:
        """Create the tab for `iface`, and register canvas and project signals in `connections`."""
        super().__init__()
        self._iface = iface
        self._canvas = iface.mapCanvas()
        self._message_bar = MessageBar(iface)
        self._is_active = False
        self.preview_controller = PreviewController(self._canvas)
        self._create_widgets(connections)
        self._create_layout()
        self._key_filter = self._create_key_filter()
        self._debounce_timer = create_debounce_timer(self, self._submit_inputs)
        self._connect_signals(connections)

    @property
    def is_busy(self) -> bool:
        """Whether an update is scheduled, or a background task or an algorithm is running."""
        return (
            self._debounce_timer.isActive()
            or self.preview_controller.is_busy
            or self.runner.is_busy
        )

    def set_active(self, is_active: bool) -> None:
        """Enable the preview and the keys if `is_active`; otherwise disable them and the tools."""
        self._is_active = is_active
        self._key_filter.set_enabled(is_active)
        self.preview_controller.overlay.set_preview_visible(is_active)
        if is_active:
            self._submit_inputs()
        else:
            self.roi_toolbar.deactivate_tools()
            self.preview_controller.set_rois(None)

    def get_settings(self) -> dict[str, str]:
        """Return the settings to store in the project."""
        return {
            **self.input_selector.get_settings(),
            "model": str(self.model_combo.currentIndex()),
            "show": str(self.preview_mode_combo.currentIndex()),
            "opacity": str(self.opacity_slider.value()),
            "tolerance": str(self.roi_toolbar.tolerance_spin_box.value()),
        }

    def restore_settings(self, settings: Mapping[str, str]) -> None:
        """Apply `settings` from `get_settings`, with defaults for missing or invalid numbers."""

        def parse_number(key: str, default: float) -> float:
            """Return the setting `key` as a number, or `default`."""
            number, is_valid = QLocale.c().toDouble(settings.get(key, ""))
            return float(number) if is_valid else default

        self.input_selector.restore_settings(settings)
        for key, combo in (("model", self.model_combo), ("show", self.preview_mode_combo)):
            combo.setCurrentIndex(int(np.clip(parse_number(key, 0), 0, combo.count() - 1)))
        self.opacity_slider.setValue(int(parse_number("opacity", _DEFAULT_OPACITY_PERCENT)))
        tolerance = parse_number("tolerance", DEFAULT_GROW_TOLERANCE)
        self.roi_toolbar.tolerance_spin_box.setValue(tolerance)

    def teardown(self) -> None:
        """Stop all tasks, disconnect from the layers, and remove the canvas items."""
        self.set_active(False)
        self._debounce_timer.stop()
        self.runner.cancel_and_wait()
        self.save_button.set_layer(None)
        self.input_selector.teardown()
        self.roi_toolbar.teardown()
        self.preview_controller.close()

    def _create_widgets(self, connections: SignalConnections) -> None:
        """Create the tab's widgets, which register their external signals in `connections`."""
        self.input_selector = InputSelector(self._message_bar, connections)
        self.runner = AlgorithmRunner(self._message_bar, connections)
        self.roi_toolbar = RoiToolbar(
            self._iface, self.preview_controller, self._create_add_roi_callback, connections
        )
        self.class_list = ClassListWidget(self._get_or_create_roi_layer, self._message_bar)
        self.add_class_button = create_tool_button(
            tr("Add class"), "", self.class_list.add_class, "symbologyAdd"
        )
        self.edit_class_button = create_menu_button(
            tr("Edit"),
            tr("Rename, recolour, merge or delete the selected class."),
            self.class_list.context_menu,
        )
        self.save_button = SaveEditsButton()
        self.preview_mode_combo = CompactComboBox(tr("Uncertainty shows where to add ROIs."))
        self.preview_mode_combo.addItems([tr("Class map"), tr("Uncertainty"), tr("Off")])
        self.preview_mode_combo.setSizeAdjustPolicy(
            CompactComboBox.SizeAdjustPolicy.AdjustToContents
        )
        self.opacity_slider = QSlider(Qt.Orientation.Horizontal)
        self.opacity_slider.setToolTip(tr("Opacity"))
        self.opacity_slider.setRange(0, 100)
        self.status_label = create_text_label(min_line_count=2)
        self.spectral_plot = SpectralPlot()
        self.diagnostics_list = DiagnosticsListWidget()
        self.model_combo = CompactComboBox(tr("Gaussian is the fastest to retrain after an edit."))
        self.model_combo.addItems(get_model_display_names())
        self.classify_button = create_push_button(
            tr("Classify image…"),
            tr("Runs in the background, and is recorded in the Processing history."),
            self._classify_full_image,
        )

    def _create_layout(self) -> None:
        """Lay out the widgets in one column."""
        layout = QVBoxLayout(self)
        layout.addWidget(self.input_selector)
        layout.addWidget(self.class_list, 4)
        layout.addLayout(
            create_row_layout(self.add_class_button, self.edit_class_button, None, self.save_button)
        )
        layout.addWidget(self.roi_toolbar)
        layout.addWidget(self.status_label)
        preview_widgets = QLabel(tr("Preview")), self.preview_mode_combo, self.opacity_slider
        layout.addLayout(create_row_layout(*preview_widgets, stretch_widget=self.opacity_slider))
        layout.addWidget(self.spectral_plot, 3)
        layout.addWidget(self.diagnostics_list, 2)
        model_widgets = QLabel(tr("Model")), self.model_combo
        layout.addLayout(create_row_layout(*model_widgets, stretch_widget=self.model_combo))
        layout.addWidget(self.classify_button)
        layout.addWidget(self.runner)

    def _create_key_filter(self) -> KeyEventFilter:
        """Return the filter with which digits select a class, and holding P hides the preview."""
        overlay = self.preview_controller.overlay
        press_bindings = {
            # The key 0 selects the tenth class.
            **build_digit_bindings(lambda digit: self.class_list.select_class((digit - 1) % 10)),
            Qt.Key.Key_P: lambda: overlay.set_preview_visible(False),
        }
        release_bindings = {Qt.Key.Key_P: lambda: overlay.set_preview_visible(self._is_active)}
        widgets = [self._canvas, self, self.class_list, self.diagnostics_list]
        return KeyEventFilter(widgets, press_bindings, release_bindings)

    def _connect_signals(self, connections: SignalConnections) -> None:
        """Connect the widgets, and register the canvas and project signals in `connections`."""
        controller, canvas, project = self.preview_controller, self._canvas, QgsProject.instance()
        for signal in (self.input_selector.inputs_modified, self.model_combo.currentIndexChanged):
            signal.connect(lambda *_: self._debounce_timer.start())
        self.input_selector.selection_changed.connect(self._on_selection_changed)
        self.preview_mode_combo.currentIndexChanged.connect(self._on_preview_mode_changed)
        self.opacity_slider.valueChanged.connect(
            lambda percent: controller.overlay.setOpacity(percent / 100)
        )
        self.diagnostics_list.rois_selected.connect(self._zoom_to_rois)
        self.save_button.save_failed.connect(self._message_bar.push_warning)
        controller.region_growing_failed.connect(self._message_bar.push_info)
        controller.rois_loaded.connect(self._on_rois_loaded)
        controller.spectrum_loaded.connect(self.spectral_plot.set_pixel_spectrum)
        for signal in (
            controller.state_changed,
            self.runner.busy_changed,
            self.roi_toolbar.tool_changed,
        ):
            signal.connect(self._update_widgets)
        connections.connect_signal(canvas.extentsChanged, controller.refresh_preview)
        connections.connect_signal(canvas.xyCoordinates, self._on_cursor_moved)
        connections.connect_signal(canvas.destinationCrsChanged, self._on_canvas_crs_changed)
        for signal in (project.transformContextChanged, project.layersAdded):
            connections.connect_signal(signal, lambda *_: self._debounce_timer.start())

    def _get_distribution(self) -> ModelType:
        """Return the model that is selected in the Model combo box."""
        return ModelType(self.model_combo.currentIndex())

    def _submit_inputs(self) -> None:
        """Pass the image and a snapshot of the ROI layer to the preview controller."""
        if self._is_active:
            self.input_selector.select_default_inputs()
        self._debounce_timer.stop()
        image_layer = self.input_selector.image_combo.current_layer
        roi_layer = self.input_selector.roi_layer
        transform_context = QgsProject.instance().transformContext()
        self.preview_controller.set_image(
            None if image_layer is None else convert_raster_layer(image_layer, transform_context)
        )
        snapshot = None
        if roi_layer and self._is_active:
            snapshot = RoiSnapshot(roi_layer.layer, roi_layer.class_field)
        self.preview_controller.set_rois(snapshot, self._get_distribution())

    def _on_selection_changed(self) -> None:
        """Release a deselected layer at once, since it may be deleted next; schedule an update."""
        self.save_button.set_layer(self.input_selector.roi_combo.current_layer)
        if self.input_selector.image_combo.current_layer is None:
            self.preview_controller.set_image(None)
        if self.input_selector.roi_layer is None:
            self.preview_controller.set_rois(None)
        self._debounce_timer.start()

    def _on_canvas_crs_changed(self) -> None:
        """Clear the preview, which is in the previous CRS, and schedule an update."""
        self.preview_controller.overlay.set_image(None)
        self._debounce_timer.start()

    def _on_preview_mode_changed(self, mode_index: int) -> None:
        """Apply the mode at `mode_index`, and hide the panel's class maps unless it is Off."""
        mode = PreviewMode(mode_index)
        if mode is not PreviewMode.OFF:
            for node in find_visible_result_nodes():
                node.setItemVisibilityChecked(False)
        self.preview_controller.set_preview_mode(mode)

    def _on_map_loaded(self, layer_id: str) -> None:
        """Turn the preview off, so that the new class map `layer_id` is visible."""
        self.preview_mode_combo.setCurrentIndex(PreviewMode.OFF)
        self.classified.emit(layer_id)

    def _on_cursor_moved(self, point: QgsPointXY) -> None:
        """Request the spectrum at `point` for the plot."""
        if self._is_active:
            self.preview_controller.request_spectrum(point)

    def _on_rois_loaded(self) -> None:
        """Update the class list and the ROI outlines."""
        controller = self.preview_controller
        if self._is_active:
            self.class_list.set_classes(controller.classes)
        if roi_layer := self.input_selector.roi_layer:
            controller.overlay.set_roi_outlines(controller.rois, roi_layer.layer)

    def _update_widgets(self) -> None:
        """Update the buttons, the status, the diagnostics and the plot from the controller."""
        controller, roi_layer = self.preview_controller, self.input_selector.roi_layer
        has_image = bool(self.input_selector.image_combo.layer_id)
        can_add_rois = bool(
            roi_layer and roi_layer.is_polygon_layer and controller.classes and controller.session
        )
        if not can_add_rois:
            self.roi_toolbar.deactivate_tools()
        self.roi_toolbar.setEnabled(can_add_rois)
        can_create_roi_layer = has_image and not self.input_selector.roi_combo.layer_id
        self.add_class_button.setEnabled(bool(roi_layer) or can_create_roi_layer)
        self.edit_class_button.setEnabled(bool(controller.classes))
        self.classify_button.setEnabled(controller.preview_model is not None)
        self.classify_button.setVisible(not self.runner.is_busy)
        self.status_label.setText(self._format_status())
        diagnostics = controller.diagnostics
        self.class_list.set_class_accuracies(diagnostics.class_accuracies if diagnostics else [])
        self.diagnostics_list.set_diagnostics(diagnostics.diagnostics if diagnostics else [])
        self._update_spectral_plot()

    def _format_status(self) -> str:
        """Return the next step if an input is missing, and otherwise the state of the preview."""
        controller, roi_layer = self.preview_controller, self.input_selector.roi_layer
        has_image = bool(self.input_selector.image_combo.layer_id)
        if has_image and self.input_selector.roi_combo.layer_id and not roi_layer:
            return tr("Select the Class field of the ROI layer.")
        hint = format_next_step_hint(controller, has_image, roi_layer, self.roi_toolbar.tool_hint)
        mode = PreviewMode(self.preview_mode_combo.currentIndex())
        return hint or format_preview_status(controller, mode)

    def _update_spectral_plot(self) -> None:
        """Plot the class means of the current model, or none if there is no model."""
        session, model = self.preview_controller.session, self.preview_controller.preview_model
        band_names = session.band_names if session else []
        if model:
            class_colors = [map_class.color for map_class in model.signatures.classes]
            self.spectral_plot.set_class_spectra(band_names, model.class_means, class_colors)
        else:
            self.spectral_plot.set_class_spectra(band_names, np.empty((0, len(band_names))), [])

    def _get_or_create_roi_layer(self) -> RoiLayer | None:
        """Return the ROI layer, after creating one if none is selected."""
        if not self.input_selector.roi_combo.layer_id:
            self.input_selector.add_new_roi_layer()
        return self.input_selector.roi_layer

    def _create_add_roi_callback(self) -> AddRoiCallback:
        """Return a callback that adds an ROI to the layer and class that are selected now."""
        layer_id, roi_class = self.input_selector.roi_combo.layer_id, self.class_list.selected_class

        def add_roi(geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> None:
            """Add `geometry`, which is in `crs`, unless another layer has been selected since."""
            roi_layer = self.input_selector.roi_layer
            if roi_class and roi_layer and roi_layer.layer.id() == layer_id:
                with self._message_bar.report_errors():
                    roi_layer.add_roi(geometry, crs, roi_class.value)
                    self._iface.setActiveLayer(roi_layer.layer)  # Undo applies to the active layer
                    if find_visible_result_nodes():
                        self.preview_mode_combo.setCurrentIndex(PreviewMode.CLASS_MAP)

        return add_roi

    def _zoom_to_rois(self, feature_ids: list[int]) -> None:
        """Select the ROIs `feature_ids`, and zoom to them."""
        if roi_layer := self.input_selector.roi_layer:
            roi_layer.layer.selectByIds(feature_ids)
            self._iface.setActiveLayer(roi_layer.layer)
            self._canvas.zoomToSelected(roi_layer.layer)
            if len(feature_ids) == 1 and roi_layer.is_polygon_layer:
                self._canvas.zoomByFactor(_ROI_ZOOM_OUT_FACTOR)

    def _classify_full_image(self) -> None:
        """Prompt for an output path, and start training and classifying the full image."""
        if (image_layer := self.input_selector.image_combo.current_layer) is None:
            return
        map_path = prompt_output_path(self, image_layer)
        if map_path and (roi_layer := self.input_selector.roi_layer):
            workflow = FullClassificationWorkflow(
                self.runner, self._message_bar, map_path, self._on_map_loaded
            )
            workflow.start(image_layer, roi_layer, self._get_distribution())
