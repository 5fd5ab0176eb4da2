"""The Processing algorithm `maxlik:assessaccuracy`."""

from __future__ import annotations

from qgis.core import QgsProcessingOutputNumber

from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.resources import tr
from .base import AssessmentAlgorithm


class AssessAccuracyAlgorithm(AssessmentAlgorithm):
    """Compares a map with reference data, and estimates its accuracy and class areas."""

    ALGORITHM_ID = "assessaccuracy"

    def displayName(self) -> str:
        return tr("Assess accuracy")

    def tags(self) -> list[str]:
        return tr("confusion matrix,error matrix,kappa,validation,area estimation,Olofsson").split(
            ","
        )

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Computes the confusion matrix of a map against reference data, and estimates the "
                "area of each class."
            ),
            tr(
                "Use labelled points from Draw a reference sample. Polygons are also accepted, but "
                "give no confidence intervals. Do not use the training ROIs as reference data."
            ),
            tr(
                "A reference sample can assess any map of the same area. To assess several classes "
                'as one, merge them in Class groups, for example "Forest > *" into "Forest loss".'
            ),
            tr("Report the area-weighted estimates with their confidence intervals."),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_class_map()
        main.add_feature_source(
            "REFERENCE",
            tr("Reference data"),
            tr("Ground truth points or polygons, in any CRS."),
            SourceType.TypeVector,
        )
        main.add_field(
            "FIELD",
            tr("Reference class field"),
            tr(
                "The field that contains the reference class, as a class code or class name of the "
                "map."
            ),
            parent_name="REFERENCE",
            default="reference",
        )
        main.add_groups(tr("Classes to merge in both the map and the reference data."))
        advanced.add_raster(
            "REFERENCE_MAP",
            tr("Reference raster"),
            tr(
                "A ground truth raster to use instead of reference features. It gives no "
                "confidence intervals."
            ),
        )
        advanced.add_raster(
            "STRATA",
            tr("Stratification map"),
            tr(
                "The map from which the sample was drawn. Required only if it is not the input "
                "map, and the points have no stratum fields."
            ),
        )
        advanced.add_nodata_options(include_keep_zeros=False)
        main.add_vector_output(
            "OUTPUT",
            tr("Accuracy and areas"),
            tr("Area-weighted accuracy and area estimates, with one row per class."),
        )
        main.add_report_output(
            tr("Accuracy report"),
            tr("The confusion matrix, accuracies, and area estimates with confidence intervals."),
        )
        self.addOutput(QgsProcessingOutputNumber("OVERALL_ACCURACY", tr("Overall accuracy")))
        self.addOutput(QgsProcessingOutputNumber("KAPPA", tr("Kappa coefficient")))

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.assess_accuracy.job import assess_accuracy
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_class_map_parameter, read_image_parameter
        from .adapters.vector_layers import read_features_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT", "REPORT"], is_required=False)
        result = assess_accuracy(
            read_image_parameter(invocation, "INPUT"),
            read_features_parameter(invocation, "REFERENCE", "FIELD"),
            reference_map=read_class_map_parameter(invocation, "REFERENCE_MAP"),
            strata=read_class_map_parameter(invocation, "STRATA"),
            groups=invocation.get_matrix_pairs("GROUPS"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return {
            **outputs.finalize_results(),
            "OVERALL_ACCURACY": result.overall_accuracy,
            "KAPPA": result.kappa,
        }
