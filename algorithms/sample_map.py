"""The Processing algorithm `maxlik:samplemap`."""

from __future__ import annotations

from ..ml_plugin.common import limits
from ..ml_plugin.common.options import Allocation
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.resources import tr
from .base import AssessmentAlgorithm


class SampleMapAlgorithm(AssessmentAlgorithm):
    """Draws a stratified random sample of points from a map, for accuracy assessment."""

    ALGORITHM_ID = "samplemap"

    def displayName(self) -> str:
        return tr("Draw a reference sample")

    def tags(self) -> list[str]:
        return tr("stratified,random points,sampling,validation,ground truth,Olofsson").split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Creates stratified random points in the classes of a map, for accuracy assessment."
            ),
            tr(
                "Interpret each point in high-resolution imagery or on the ground, and select its "
                'class in the "reference" field. Do not move or skip points. Then run Assess '
                "accuracy."
            ),
            tr(
                "The default allocation gives rare classes enough points to estimate their "
                "accuracy and area."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_class_map()
        main.add_integer(
            "SIZE",
            tr("Number of points"),
            tr("The total sample size. It is ignored if a target standard error is set."),
            limits.AT_LEAST_ONE_RANGE,
            default=500,
        )
        main.add_enum(
            "ALLOCATION",
            tr("Sample allocation"),
            tr("How the points are allocated to the classes (strata)."),
            {
                Allocation.PROPORTIONAL_WITH_MINIMUM: tr("Proportional, with a minimum per class"),
                Allocation.PROPORTIONAL: tr("Proportional"),
                Allocation.EQUAL: tr("Equal"),
            },
        )
        advanced.add_integer(
            "MINIMUM",
            tr("Minimum points per class"),
            tr("It is reduced if the large classes would otherwise get too few points."),
            limits.NON_NEGATIVE_RANGE,
            default=50,
        )
        advanced.add_float(
            "STANDARD_ERROR",
            tr("Target standard error"),
            tr(
                "The standard error of the overall accuracy. 0.02 gives a 95 % confidence interval "
                "of about ± 4 percentage points."
            ),
            limits.STANDARD_ERROR_RANGE,
        )
        advanced.add_float(
            "EXPECTED_ACCURACY",
            tr("Expected accuracy"),
            tr("Used only to compute the sample size from the target standard error."),
            limits.EXPECTED_ACCURACY_RANGE,
            default=0.8,
        )
        advanced.add_integer(
            "BUFFER",
            tr("Buffer around change (pixels)"),
            tr(
                "Adds a buffer stratum for omission errors. A buffer of 1 or 2 pixels often "
                "narrows the confidence intervals of a change map."
            ),
            limits.BUFFER_RANGE,
            default=0,
        )
        advanced.add_integer(
            "SEED",
            tr("Random seed"),
            tr("The same seed gives the same points."),
            limits.NON_NEGATIVE_RANGE,
            default=0,
        )
        advanced.add_nodata_options(include_keep_zeros=False)
        main.add_vector_output(
            "OUTPUT",
            tr("Reference sample"),
            tr(
                "Save it to a file, because the labels in a temporary layer are lost when QGIS "
                "closes."
            ),
            SourceType.TypeVectorPoint,
            optional=False,
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.sample_map import sample_map
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT"])
        result = sample_map(
            read_image_parameter(invocation, "INPUT"),
            size=invocation.get_integer("SIZE"),
            standard_error=invocation.get_optional_float("STANDARD_ERROR"),
            expected_accuracy=invocation.get_float("EXPECTED_ACCURACY"),
            allocation=invocation.get_enum("ALLOCATION", Allocation),
            minimum=invocation.get_integer("MINIMUM"),
            seed=invocation.get_integer("SEED"),
            buffer=invocation.get_integer("BUFFER"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return outputs.finalize_results(result.qml_styles)
