"""The Processing algorithm `maxlik:classify`."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingParameterFile

from ..ml_plugin.common import limits
from ..ml_plugin.common.errors import ParameterError
from ..ml_plugin.common.options import GUI_DEFAULTS, Priors, Rule, RuleSpace
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection
from .adapters.recent_inputs import recent_inputs
from .adapters.resources import tr
from .base import MaxlikAlgorithm

# In the order of their columns in `CLASS_THRESHOLDS`, where they follow the class column.
_THRESHOLD_PARAMETERS = ("REJECT_FRACTION", "MIN_PROBABILITY", "MAX_DISTANCE")


class ClassifyAlgorithm(MaxlikAlgorithm):
    """Classifies an image with a signature file."""

    ALGORITHM_ID = "classify"

    def displayName(self) -> str:
        return tr("Maximum likelihood classification")

    def tags(self) -> list[str]:
        return tr(
            "supervised,land cover,land use,MLC,Mahalanobis,minimum distance,spectral angle"
        ).split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr("Assigns each pixel of an image to its most probable class."),
            tr(
                "Select an image with the same bands as the training image, and a signature file "
                "from Train signatures, ArcGIS, GRASS or SAGA."
            ),
            tr(
                "The prior probabilities and the smoothing default to the values that training "
                "recommends. To reproduce another program's classification from its signature "
                "file, set Smoothing to 0."
            ),
            tr(
                "To leave outlier pixels unclassified, set Reject fraction in the advanced "
                "parameters, for example to 0.01. A pixel that is nodata in any band is nodata in "
                "the output."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_image()
        main.add_signature_file(
            "SIGNATURES",
            tr("Signature file"),
            tr("A signature file from Train signatures, ArcGIS, GRASS or SAGA."),
            optional=False,
            gui_default=recent_inputs.signatures_path,
        )
        main.add_enum(
            "PRIORS",
            tr("Prior probabilities"),
            tr(
                "The a priori probability of each class. Set the table or the file in the advanced "
                "parameters."
            ),
            {
                Priors.EQUAL: tr("Equal"),
                Priors.PROPORTIONAL: tr("Proportional to training sample size"),
                Priors.GIVEN: tr("Given in a table or file"),
                Priors.ESTIMATED: tr("Estimated from the image"),
                Priors.RECOMMENDED: tr("Recommended by training"),
            },
            gui_default=GUI_DEFAULTS.priors,
        )
        main.add_smoothing(
            tr(
                "The weight of neighbouring pixels in a Markov random field. 0 is per-pixel "
                "classification, and 1 is the weight that training recommends."
            ),
            default=0,
            gui_default=GUI_DEFAULTS.smoothing,
        )
        _add_decision_parameters(advanced)
        advanced.add_mask()
        advanced.add_mask_clouds()
        advanced.add_cloud_mask_options()
        advanced.add_nodata_options()
        advanced.add_boolean(
            "PARTIAL_PIXELS",
            tr("Classify pixels with missing bands"),
            tr(
                "Uses the valid bands of each pixel, as in scan-line gaps or partly cloudy stacks. "
                "If unchecked, these pixels are nodata."
            ),
        )
        advanced.add_ignore_scale()
        advanced.add_enum(
            "RULE_SPACE",
            tr("Rule image values"),
            tr(
                "With minimum distance or spectral angle, the rule images contain the distances or "
                "the angles."
            ),
            {
                RuleSpace.POSTERIORS: tr("Posterior probabilities"),
                RuleSpace.LOG_LIKELIHOODS: tr("Log-likelihoods"),
            },
        )
        main.add_raster_output(
            "OUTPUT", tr("Class map"), tr("A GeoTIFF with class names and colours.")
        )
        main.add_report_output(
            tr("Classification report"), tr("A map preview, the class areas and the parameters.")
        )
        main.add_vector_output(
            "AREAS", tr("Areas"), tr("The pixel count and the area in hectares of each class.")
        )
        main.add_raster_output(
            "PROBABILITY",
            tr("Probability"),
            tr("The posterior probability of the assigned class, from 0 to 1."),
        )
        main.add_raster_output(
            "CONFIDENCE",
            tr("Confidence"),
            tr("The 14 confidence levels of ArcGIS. Level 1 is the closest to the class mean."),
        )
        main.add_raster_output(
            "RULE_IMAGES",
            tr("Rule images"),
            tr("One band per class, in the order of the class codes."),
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.classify.job import classify
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter
        from .adapters.vector_layers import read_mask_parameter

        outputs = AlgorithmOutputs(
            invocation, ["OUTPUT", "CONFIDENCE", "PROBABILITY", "RULE_IMAGES", "AREAS", "REPORT"]
        )
        result = classify(
            read_image_parameter(invocation, "INPUT"),
            invocation.get_file_path("SIGNATURES"),
            mask=read_mask_parameter(invocation),
            rule=invocation.get_enum("RULE", Rule),
            priors=_read_priors(invocation),
            smoothing=invocation.get_float("SMOOTHING"),
            partial_pixels=invocation.get_boolean("PARTIAL_PIXELS"),
            ignore_scale=invocation.get_boolean("IGNORE_SCALE"),
            rule_space=invocation.get_enum("RULE_SPACE", RuleSpace),
            **_read_thresholds(invocation),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        recent_inputs.record_invocation(invocation)
        return outputs.finalize_results(result.qml_styles)


def _add_decision_parameters(section: ParameterSection) -> None:
    """Add the decision rule, the given priors and the rejection thresholds to `section`."""
    section.add_enum(
        "RULE",
        tr("Decision rule"),
        tr(
            "Only maximum likelihood uses prior probabilities. Mahalanobis distance uses the "
            "pooled covariance matrix."
        ),
        {
            Rule.MAXIMUM_LIKELIHOOD: tr("Maximum likelihood"),
            Rule.MAHALANOBIS_DISTANCE: tr("Mahalanobis distance"),
            Rule.MINIMUM_DISTANCE: tr("Minimum distance"),
            Rule.SPECTRAL_ANGLE: tr("Spectral angle"),
        },
    )
    section.add_matrix(
        "PRIOR_TABLE",
        tr("Prior probability table"),
        tr(
            "A class code or name, and its prior probability. Unlisted classes share the remaining "
            "probability equally. A prior of 0 excludes the class."
        ),
        headers=[tr("Class"), tr("Prior probability")],
    )
    section.add_parameter(
        QgsProcessingParameterFile("PRIOR_FILE", tr("Prior probability file"), optional=True),
        tr(
            "A text file with one class and its probability per line, as in an ArcGIS a priori "
            "probability file."
        ),
    )
    section.add_float(
        "REJECT_FRACTION",
        tr("Reject fraction"),
        tr(
            "A pixel is unclassified if its tail probability (p-value) in the assigned class is "
            "below this fraction."
        ),
        limits.REJECT_FRACTION_RANGE,
        default=0,
    )
    section.add_float(
        "MIN_PROBABILITY",
        tr("Minimum probability"),
        tr(
            "A pixel is unclassified if the posterior probability of its class is below this "
            "threshold."
        ),
        limits.PROBABILITY_RANGE,
    )
    section.add_float(
        "MAX_DISTANCE",
        tr("Maximum distance"),
        tr(
            "A pixel is unclassified if it is farther than this from its class mean. The unit is "
            "standard deviations, band units for minimum distance, or degrees for spectral angle."
        ),
        limits.NON_NEGATIVE_RANGE,
    )
    section.add_matrix(
        "CLASS_THRESHOLDS",
        tr("Per-class thresholds"),
        tr(
            "Overrides the three thresholds above for individual classes. An empty cell uses the "
            "value above."
        ),
        headers=[
            tr("Class"),
            tr("Reject fraction"),
            tr("Minimum probability"),
            tr("Maximum distance"),
        ],
    )


def _read_thresholds(invocation: AlgorithmInvocation) -> ProcessingValues:
    """Return each threshold of `invocation` as (class, value) pairs, by its keyword in `classify`.

    The first pair is the default for all classes, "*". The others are from `CLASS_THRESHOLDS`.
    """
    rows = invocation.get_matrix_rows("CLASS_THRESHOLDS", 1 + len(_THRESHOLD_PARAMETERS))
    thresholds: ProcessingValues = {}
    for column_index, name in enumerate(_THRESHOLD_PARAMETERS, start=1):
        default_threshold = invocation.get_optional_float(name) or 0
        class_thresholds = [(row[0], row[column_index]) for row in rows if row[column_index]]
        thresholds[name.lower()] = [("*", default_threshold), *class_thresholds]
    return thresholds


def _read_priors(invocation: AlgorithmInvocation) -> Path | list[tuple[str, str]] | Priors:
    """Return `PRIOR_FILE`, or else the rows of `PRIOR_TABLE`, or else `PRIORS` of `invocation`.

    Raise `ParameterError` if these parameters conflict.
    """
    priors_option = invocation.get_enum("PRIORS", Priors)
    table_rows = invocation.get_matrix_pairs("PRIOR_TABLE")
    file_path = invocation.get_optional_file_path("PRIOR_FILE")
    if table_rows and file_path:
        raise ParameterError("PRIOR_TABLE and PRIOR_FILE are both set. Clear one of them.")
    if not (table_rows or file_path):
        return priors_option
    if priors_option not in (Priors.GIVEN, Priors.RECOMMENDED):
        name = "PRIOR_FILE" if file_path else "PRIOR_TABLE"
        raise ParameterError(
            f"{name} is set, but PRIORS is {priors_option.display_name}. Set PRIORS to "
            f"{Priors.GIVEN.display_name}, or clear {name}."
        )
    return Path(file_path) if file_path else table_rows
