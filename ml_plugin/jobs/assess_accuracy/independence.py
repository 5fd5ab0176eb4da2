"""Detection of reference data that are not independent of the assessed map."""

from __future__ import annotations

from ...common.feedback import Feedback
from ...io.image.image import Image
from ...io.vector.features import (
    MAP_CODE_FIELD,
    MAP_NAME_FIELD,
    REFERENCE_FIELD,
    STRATUM_FIELD,
    Features,
)
from ...io.vector.fingerprints import estimate_training_overlap, parse_fingerprint_metadata
from ...reports.assess_accuracy import ReferenceType

# The fields of a sample that hold the prediction of the map, and so cannot be a reference.
_PREDICTION_FIELDS = (MAP_CODE_FIELD, MAP_NAME_FIELD, STRATUM_FIELD)
# A reference is not independent if at least this fraction of its features are training ROIs.
_MIN_TRAINING_OVERLAP = 0.1


def detect_dependent_reference(
    reference: Features | Image, map_image: Image, feedback: Feedback
) -> ReferenceType | None:
    """Return the type of a `reference` that has the predictions or training ROIs of `map_image`.

    `feedback` then receives a warning. Return None for any other reference, and for any raster.
    """
    if isinstance(reference, Image):
        return None
    if reference.field.casefold() in _PREDICTION_FIELDS:
        feedback.warn(
            f'FIELD "{reference.field}" holds the predictions of the map, not reference labels. '
            "The results do not measure its accuracy. Enter labels in the field "
            f'"{REFERENCE_FIELD}", and set FIELD to that.'
        )
        return ReferenceType.MAP_PREDICTIONS
    fingerprints = parse_fingerprint_metadata(map_image.provenance)
    overlap = estimate_training_overlap(reference, map_image.grid, fingerprints, feedback)
    if overlap >= _MIN_TRAINING_OVERLAP:
        feedback.warn(
            "REFERENCE contains the training ROIs of the map. The results are resubstitution "
            "accuracies, which overestimate its accuracy. Create independent points with "
            '"Draw a reference sample".'
        )
        return ReferenceType.TRAINING_ROIS
    return None
