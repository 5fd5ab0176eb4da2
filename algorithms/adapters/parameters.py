"""Definition of Processing parameters, including those that several algorithms share.

This module must load without numpy.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from ...ml_plugin.common import limits
from ...ml_plugin.common.limits import ParameterRange
from ...ml_plugin.common.options import Option, SarScale
from .recent_inputs import recent_inputs
from .resources import tr

SourceType = QgsProcessing.SourceType

_OptionT = TypeVar("_OptionT", bound=Option)

# The layer outputs that a dialog creates unless the user skips them.
_DEFAULT_LAYER_OUTPUTS = ("OUTPUT", "MAP")


class ParameterSection:
    """Adds parameters to the dialog of `algorithm`, under Advanced Parameters if `is_advanced`.

    The methods take the parameter's `name`, its translated `label` and its translated `tooltip`.
    A `gui_default` is the initial value in the dialog, and does not apply to scripts or models.
    """

    def __init__(self, algorithm: QgsProcessingAlgorithm, is_advanced: bool = False) -> None:
        self._algorithm = algorithm
        self._is_advanced = is_advanced

    def add_parameter(
        self, parameter: QgsProcessingParameterDefinition, tooltip: str, gui_default: object = None
    ) -> None:
        """Add `parameter`, of any type, with `tooltip` and `gui_default`."""
        parameter.setHelp(tooltip)
        if gui_default is not None:
            parameter.setGuiDefaultValueOverride(gui_default)
        if self._is_advanced:
            advanced_flag = QgsProcessingParameterDefinition.Flag.FlagAdvanced
            parameter.setFlags(parameter.flags() | advanced_flag)
        self._algorithm.addParameter(parameter)

    def add_boolean(self, name: str, label: str, tooltip: str, default: bool = False) -> None:
        """Add a check box."""
        self.add_parameter(QgsProcessingParameterBoolean(name, label, default), tooltip)

    def add_string(self, name: str, label: str, tooltip: str) -> None:
        """Add an optional string."""
        self.add_parameter(QgsProcessingParameterString(name, label, optional=True), tooltip)

    def add_integer(
        self,
        name: str,
        label: str,
        tooltip: str,
        valid_range: ParameterRange,
        default: int | None = None,
    ) -> None:
        """Add an integer in `valid_range`, which is optional unless it has a `default`."""
        parameter = _create_number_parameter(name, label, valid_range, default)
        parameter.setDataType(QgsProcessingParameterNumber.Type.Integer)
        self.add_parameter(parameter, tooltip)

    def add_float(
        self,
        name: str,
        label: str,
        tooltip: str,
        valid_range: ParameterRange | None = None,
        default: float | None = None,
    ) -> None:
        """Add a real number in `valid_range`, which is optional unless it has a `default`."""
        self.add_parameter(_create_number_parameter(name, label, valid_range, default), tooltip)

    def add_enum(
        self,
        name: str,
        label: str,
        tooltip: str,
        option_labels: Mapping[_OptionT, str],
        gui_default: int | None = None,
    ) -> None:
        """Add a drop-down list of `option_labels`, in member order. The default is index 0."""
        options = [option_labels[member] for member in sorted(option_labels)]
        parameter = QgsProcessingParameterEnum(name, label, options, defaultValue=0)
        self.add_parameter(parameter, tooltip, gui_default)

    def add_matrix(self, name: str, label: str, tooltip: str, headers: list[str]) -> None:
        """Add an optional table with the column `headers`."""
        parameter = QgsProcessingParameterMatrix(name, label, headers=headers, optional=True)
        self.add_parameter(parameter, tooltip)

    def add_image(self, name: str, label: str, tooltip: str, gui_default: object = None) -> None:
        """Add a required list of raster layers that form one image."""
        parameter = QgsProcessingParameterMultipleLayers(name, label, SourceType.TypeRaster)
        self.add_parameter(parameter, tooltip, gui_default)

    def add_raster(self, name: str, label: str, tooltip: str) -> None:
        """Add an optional raster layer."""
        self.add_parameter(QgsProcessingParameterRasterLayer(name, label, optional=True), tooltip)

    def add_feature_source(
        self,
        name: str,
        label: str,
        tooltip: str,
        source_type: QgsProcessing.SourceType,
        gui_default: str | None = None,
    ) -> None:
        """Add an optional vector layer of `source_type`."""
        parameter = QgsProcessingParameterFeatureSource(name, label, [source_type], optional=True)
        self.add_parameter(parameter, tooltip, gui_default)

    def add_field(
        self,
        name: str,
        label: str,
        tooltip: str,
        parent_name: str,
        default: str | None = None,
        gui_default: str | None = None,
    ) -> None:
        """Add an optional field of the layer in the parameter `parent_name`."""
        parameter = QgsProcessingParameterField(name, label, default, parent_name, optional=True)
        self.add_parameter(parameter, tooltip, gui_default)

    def add_signature_file(
        self, name: str, label: str, tooltip: str, optional: bool, gui_default: str | None = None
    ) -> None:
        """Add an input signature file in any supported format."""
        file_filter = (
            tr("Signature files") + " (*.json *.gsg *.sig *.xml);;" + tr("All files") + " (*)"
        )
        parameter = QgsProcessingParameterFile(
            name, label, optional=optional, fileFilter=file_filter
        )
        self.add_parameter(parameter, tooltip, gui_default)

    def add_raster_output(self, name: str, label: str, tooltip: str) -> None:
        """Add an optional raster output."""
        parameter = QgsProcessingParameterRasterDestination(
            name, label, optional=True, createByDefault=name in _DEFAULT_LAYER_OUTPUTS
        )
        self.add_parameter(parameter, tooltip)

    def add_vector_output(
        self,
        name: str,
        label: str,
        tooltip: str,
        source_type: QgsProcessing.SourceType = SourceType.TypeVector,
        optional: bool = True,
    ) -> None:
        """Add a vector output of `source_type`, which by default is a table without geometry."""
        parameter = QgsProcessingParameterFeatureSink(
            name,
            label,
            source_type,
            optional=optional,
            createByDefault=name in _DEFAULT_LAYER_OUTPUTS,
        )
        self.add_parameter(parameter, tooltip)

    # The parameters below have the same name and meaning in every algorithm that has them.

    def add_input_image(self) -> None:
        """Add `INPUT`, an image."""
        self.add_image(
            "INPUT",
            tr("Input image"),
            tr("One multiband raster, or several band files."),
            gui_default=recent_inputs.image_layer_ids or None,
        )

    def add_input_class_map(self) -> None:
        """Add `INPUT`, a class map or a change map."""
        self.add_parameter(
            QgsProcessingParameterRasterLayer("INPUT", tr("Class map or change map")),
            tr("A classified raster from this plugin or from any other software."),
            gui_default=recent_inputs.class_map_layer_id,
        )

    def add_bands(self, tooltip: str = "") -> None:
        """Add `BANDS`. The default `tooltip` is for an algorithm that writes signatures."""
        default_tooltip = tr(
            "The band subset is stored in the signature file, so use the full image as the input "
            "of the classification."
        )
        self.add_string("BANDS", tr("Band subset (e.g. 1-5,7)"), tooltip or default_tooltip)

    def add_mask(self, label: str = "") -> None:
        """Add `MASK`, under `label` if that is not empty."""
        self.add_feature_source(
            "MASK",
            label or tr("Mask layer"),
            tr("The area of interest. Only the pixels inside these polygons are processed."),
            SourceType.TypeVectorPolygon,
        )

    def add_groups(self, tooltip: str) -> None:
        """Add `GROUPS`, the table of classes to merge."""
        headers = [tr("New class name"), tr("Classes to merge")]
        self.add_matrix("GROUPS", tr("Class groups"), tooltip, headers)

    def add_smoothing(self, tooltip: str, default: float, gui_default: float | None = None) -> None:
        """Add `SMOOTHING`."""
        parameter = _create_number_parameter(
            "SMOOTHING", tr("Smoothing"), limits.SMOOTHING_RANGE, default
        )
        parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
        self.add_parameter(parameter, tooltip, gui_default)

    def add_nodata_options(self, include_keep_zeros: bool = True) -> None:
        """Add `NODATA`, `KEEP_FILL` and, if `include_keep_zeros` is true, `KEEP_ZEROS`."""
        self.add_float(
            "NODATA",
            tr("Additional nodata value"),
            tr(
                "A stored pixel value to treat as nodata, in addition to any that the file or the "
                "layer declares."
            ),
        )
        self.add_boolean(
            "KEEP_FILL",
            tr("Treat undeclared fill values as valid data"),
            tr(
                "If unchecked, fill values such as -9999 and a black or white image border are "
                "treated as nodata."
            ),
        )
        if include_keep_zeros:
            self.add_boolean(
                "KEEP_ZEROS",
                tr("Treat pixels that are zero in all bands as valid data"),
                tr(
                    "If unchecked, and the image declares no nodata value, these pixels are "
                    "treated as its nodata border."
                ),
            )

    def add_mask_clouds(self) -> None:
        """Add `MASK_CLOUDS`."""
        self.add_boolean(
            "MASK_CLOUDS",
            tr("Mask clouds with the product's quality band"),
            tr(
                "Sets cloud and cloud shadow to nodata, using Landsat QA_PIXEL, Sentinel-2 SCL or "
                "the equivalent band."
            ),
            default=True,
        )

    def add_cloud_mask_options(self, name_prefix: str = "", label_suffix: str = "") -> None:
        """Add `CLOUD_MASK`, `CLOUD_BAND` and `CLOUD_VALUES` for one image.

        `name_prefix` and `label_suffix` identify the image, if the algorithm has several.
        """
        self.add_raster(
            f"{name_prefix}CLOUD_MASK",
            tr("Cloud mask raster") + label_suffix,
            tr("A separate raster that flags the pixels to exclude."),
        )
        self.add_integer(
            f"{name_prefix}CLOUD_BAND",
            tr("Cloud mask band") + label_suffix,
            tr("A band number in the cloud mask raster or, if none is set, in the image."),
            limits.AT_LEAST_ONE_RANGE,
        )
        self.add_string(
            f"{name_prefix}CLOUD_VALUES",
            tr("Cloud mask values") + label_suffix,
            tr(
                'The mask values or bits to exclude, such as "2,4" for Fmask or "bits 0-4" for '
                "Landsat. Not required for a product's quality band or for a binary mask (0 and "
                "one other value)."
            ),
        )

    def add_sar_scale(self) -> None:
        """Add `SAR_SCALE`."""
        self.add_enum(
            "SAR_SCALE",
            tr("SAR backscatter scale"),
            tr(
                "The scale of the SAR pixel values. Automatic selects decibels if many values are "
                "negative, and intensity otherwise."
            ),
            {
                SarScale.AUTOMATIC: tr("Automatic"),
                SarScale.INTENSITY: tr("Intensity"),
                SarScale.AMPLITUDE: tr("Amplitude"),
                SarScale.DECIBELS: tr("Decibels"),
            },
        )

    def add_ignore_scale(self) -> None:
        """Add `IGNORE_SCALE`."""
        self.add_boolean(
            "IGNORE_SCALE",
            tr("Ignore radiometric scale mismatch"),
            tr("Runs even if the pixel values differ from the training data by a gain or offset."),
        )

    def add_signature_output(self, optional: bool) -> None:
        """Add `OUTPUT`, a signature file."""
        file_filter = tr("Signature files") + " (*.json);;ArcGIS (*.gsg)"
        self.add_parameter(
            QgsProcessingParameterFileDestination(
                "OUTPUT", tr("Signature file"), file_filter, optional=optional
            ),
            tr("Use the extension .json, or .gsg for ArcGIS."),
        )

    def add_report_output(self, label: str, tooltip: str) -> None:
        """Add `REPORT`, an optional HTML file."""
        file_filter = tr("HTML files") + " (*.html)"
        self.add_parameter(
            QgsProcessingParameterFileDestination("REPORT", label, file_filter, optional=True),
            tooltip,
        )


def _create_number_parameter(
    name: str, label: str, valid_range: ParameterRange | None, default: float | None
) -> QgsProcessingParameterNumber:
    """Return a floating-point parameter in `valid_range`, which is optional without `default`."""
    parameter = QgsProcessingParameterNumber(
        name, label, QgsProcessingParameterNumber.Type.Double, default, optional=default is None
    )
    if valid_range is not None:
        parameter.setMinimum(valid_range.minimum)
        # QGIS represents an unbounded maximum by the largest double, not by infinity.
        parameter.setMaximum(min(valid_range.maximum, parameter.maximum()))
    return parameter
