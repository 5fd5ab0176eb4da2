"""The Processing algorithm `maxlik:detectchange`."""

from __future__ import annotations

from qgis.core import QgsProcessingParameterFileDestination

from ..ml_plugin.common import limits
from ..ml_plugin.common.options import Method, SarScale
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.recent_inputs import recent_inputs
from .adapters.resources import tr
from .base import MaxlikAlgorithm

_OUTPUT_PARAMETERS = (
    "OUTPUT",
    "CHANGED",
    "PROBABILITY",
    "BEFORE_MAP",
    "AFTER_MAP",
    "TRANSITIONS",
    "REPORT",
    "CARRIED_SIGNATURES",
)


class DetectChangeAlgorithm(MaxlikAlgorithm):
    """Detects change between two images or two class maps."""

    ALGORITHM_ID = "detectchange"

    def displayName(self) -> str:
        return tr("Detect change between two dates")

    def tags(self) -> list[str]:
        return tr(
            "change detection,land cover,cross tabulation,transition matrix,deforestation,MAD,SAR"
        ).split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr("Maps land cover change between two dates, with the from-to class transitions."),
            tr(
                "Two images with a signature file: both dates are classified jointly, which avoids "
                "most false change. Signatures for the before image are sufficient."
            ),
            tr(
                "Two images without a signature file: the output is a binary change map. Optional "
                "training samples define which type of change to detect."
            ),
            tr(
                "Two class maps: they are compared pixel by pixel (post-classification comparison)."
            ),
            tr(
                "Clouds in a satellite product are masked with its quality band. For other images, "
                "set a cloud mask in the advanced parameters, or clouds are detected as change."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        image_tooltip = tr("A multiband raster, several band files, or a class map.")
        main.add_image("BEFORE", tr("Before image"), image_tooltip)
        main.add_image("AFTER", tr("After image"), image_tooltip)
        main.add_signature_file(
            "SIGNATURES",
            tr("Signature file (before image)"),
            tr("Used for both images, unless a signature file is set for the after image."),
            optional=True,
            gui_default=recent_inputs.signatures_path,
        )
        main.add_enum(
            "METHOD",
            tr("Change detection method"),
            tr(
                "Automatic selects joint classification if a signature file is set. Otherwise it "
                "selects SAR ratio for SAR images, spectral change for other images, and "
                "post-classification comparison for class maps."
            ),
            {
                Method.AUTOMATIC: tr("Automatic"),
                Method.COMPARISON: tr("Post-classification comparison"),
                Method.JOINT: tr("Joint classification"),
                Method.SPECTRAL: tr("Spectral change"),
                Method.SAR_RATIO: tr("SAR ratio"),
            },
        )
        _add_advanced_parameters(advanced)
        _add_output_parameters(main)

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.detect_change.job import detect_change
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter
        from .adapters.vector_layers import read_features_parameter, read_mask_parameter

        outputs = AlgorithmOutputs(invocation, _OUTPUT_PARAMETERS)
        result = detect_change(
            read_image_parameter(invocation, "BEFORE", cloud_prefix="BEFORE_"),
            read_image_parameter(invocation, "AFTER", cloud_prefix="AFTER_"),
            signatures=invocation.get_optional_file_path("SIGNATURES"),
            after_signatures=invocation.get_optional_file_path("AFTER_SIGNATURES"),
            examples=read_features_parameter(invocation, "EXAMPLES", "EXAMPLES_FIELD"),
            bands=invocation.get_optional_string("BANDS"),
            align=invocation.get_boolean("ALIGN"),
            method=invocation.get_enum("METHOD", Method),
            smoothing=invocation.get_float("SMOOTHING"),
            mask=read_mask_parameter(invocation),
            min_pixels=invocation.get_integer("MIN_PIXELS"),
            show=invocation.get_string("SHOW"),
            match_names=invocation.get_boolean("MATCH_NAMES"),
            sar_scale=invocation.get_enum("SAR_SCALE", SarScale),
            ignore_scale=invocation.get_boolean("IGNORE_SCALE"),
            before_date=invocation.get_string("BEFORE_DATE"),
            after_date=invocation.get_string("AFTER_DATE"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return outputs.finalize_results(result.qml_styles, result.skipped_outputs)


def _add_advanced_parameters(section: ParameterSection) -> None:
    """Add the optional inputs and settings to `section`."""
    section.add_feature_source(
        "EXAMPLES",
        tr("Change training samples"),
        tr(
            "Points or polygons with examples of change and of no change, such as new buildings "
            "and harvested fields."
        ),
        SourceType.TypeVectorAnyGeometry,
    )
    section.add_field(
        "EXAMPLES_FIELD",
        tr("Change label field"),
        tr("0 is no change and 1 is change."),
        parent_name="EXAMPLES",
        default="change",
    )
    section.add_bands(tr("Only these bands are compared."))
    section.add_boolean(
        "ALIGN",
        tr("Co-register the images"),
        tr(
            "Corrects a uniform shift of up to 30 pixels. The estimated shift is written to the "
            "log."
        ),
        default=True,
    )
    section.add_mask_clouds()
    section.add_cloud_mask_options("BEFORE_", " " + tr("(before image)"))
    section.add_cloud_mask_options("AFTER_", " " + tr("(after image)"))
    section.add_mask()
    section.add_signature_file(
        "AFTER_SIGNATURES",
        tr("Signature file (after image)"),
        tr("Required if the after image has different bands or classes."),
        optional=True,
    )
    section.add_smoothing(
        tr(
            "The weight of neighbouring pixels in a Markov random field. Post-classification "
            "comparison does not use it."
        ),
        default=1,
    )
    section.add_integer(
        "MIN_PIXELS",
        tr("Minimum mapping unit (pixels)"),
        tr("Smaller regions of change are set to no change."),
        limits.AT_LEAST_ONE_RANGE,
        default=1,
    )
    section.add_string(
        "SHOW",
        tr("Transitions to highlight"),
        tr(
            'For example, "Forest > Built; Water > *". Other transitions are shown in faded '
            "colours. The table lists all transitions."
        ),
    )
    section.add_boolean(
        "MATCH_NAMES",
        tr("Match classes by name"),
        tr("Applies if both dates have class names. Otherwise classes are matched by code."),
        default=True,
    )
    date_tooltip = tr(
        "For example, 2019-06-01 or 2019. Used for annual rates of change. The date of a satellite "
        "product is read from the product."
    )
    section.add_string("BEFORE_DATE", tr("Acquisition date (before image)"), date_tooltip)
    section.add_string("AFTER_DATE", tr("Acquisition date (after image)"), date_tooltip)
    section.add_nodata_options()
    section.add_sar_scale()
    section.add_ignore_scale()


def _add_output_parameters(section: ParameterSection) -> None:
    """Add the outputs to `section`."""
    section.add_raster_output(
        "OUTPUT",
        tr("Change map"),
        tr(
            "From-to codes, where 1002 is a change from class 1 to class 2. For methods without "
            "classes, 0 is no change and 1 is change."
        ),
    )
    section.add_report_output(
        tr("Change report"),
        tr("Maps, the transition matrix, and gains, losses and flows by class."),
    )
    section.add_vector_output(
        "TRANSITIONS",
        tr("Transitions"),
        tr("The pixel count and the area in hectares of each from-to class pair that occurs."),
    )
    section.add_raster_output("CHANGED", tr("Change mask"), tr("0 is no change and 1 is change."))
    section.add_raster_output(
        "PROBABILITY",
        tr("Probability of change"),
        tr("From 0 to 1. Not available for post-classification comparison."),
    )
    class_map_tooltip = tr("The classification of this date, consistent with the change map.")
    section.add_raster_output("BEFORE_MAP", tr("Class map of the earlier date"), class_map_tooltip)
    section.add_raster_output("AFTER_MAP", tr("Class map of the later date"), class_map_tooltip)
    section.add_parameter(
        QgsProcessingParameterFileDestination(
            "CARRIED_SIGNATURES",
            tr("Adapted signature file (after image)"),
            tr("Signature files") + " (*.json)",
            optional=True,
            createByDefault=False,
        ),
        tr(
            "The signatures that joint classification adapts to the after image (signature "
            "extension). Use them for the before image of the next image pair."
        ),
    )
