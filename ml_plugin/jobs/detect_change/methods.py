"""One builder per change detection method, each of which fits a detector to an image pair.

`fit_detector` selects the method and calls its entry in `DETECTOR_BUILDERS`. A builder does not
modify its `BuilderInputs`. It returns the detector together with the images that it must read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ...common.errors import ParameterError
from ...common.feedback import Feedback
from ...common.formatting import format_name_list
from ...common.limits import MAX_CLASSES
from ...common.options import Method, SarScale
from ...core.change.detectors import (
    ChangeDetector,
    JointDetector,
    PostClassificationDetector,
    SignatureLabeller,
    ThresholdDetector,
)
from ...core.change.joint_classifier import JointClassifier
from ...core.change.joint_sample import JointSample
from ...core.change.sample_weights import UncorrelatedImagesError
from ...core.change.sar_log_ratio import SarLogRatio
from ...core.change.signature_extension import extend_signatures
from ...core.change.transition_model import TransitionModel
from ...core.change.unsupervised import (
    ChangeDistance,
    ChangeOddsEstimator,
    UnsupervisedOddsEstimator,
)
from ...core.classification.signatures import Signatures
from ...core.legend.change_encoding import TransitionEncoding
from ...core.legend.class_mapping import ClassMapping, match_classes
from ...core.legend.legend import MapClass
from ...core.models.density import DensityModel, SupportsSar, SupportsSignatureExtension
from ...engine.executor import TileEngine
from ...engine.tasks.class_histogram import LabelEncoder, NotClassMapError, read_legend
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from .examples import rasterize_examples
from .fitting import (
    BuilderInputs,
    apply_examples,
    coregister_and_sample,
    fit_change_distance,
    fit_supervised_estimator,
    match_signatures,
    sample_for_classification,
)
from .inputs import (
    ChangeTrainingData,
    ImagePair,
    MatchedImagePair,
)
from .method_selection import (
    MAX_INFERRED_CLASSES,
    MAX_POLARIZATIONS,
    build_ambiguous_raster_error,
    has_stored_legend,
    is_sar_pair,
    select_method,
)
from .patch_sampler import PatchSampler
from .settings import DetectChangeSettings


class FittedDetector(NamedTuple):
    """The result of a detector builder."""

    detector: ChangeDetector
    images: ImagePair  # co-registered, with only the bands that `detector` reads
    after_signatures: Signatures | None = None  # those that joint classification uses


def fit_detector(
    images: ImagePair,
    aoi_mask: RunLengthMask | None,
    training_data: ChangeTrainingData,
    settings: DetectChangeSettings,
    engine: TileEngine,
    *,
    should_output_probability: bool,
) -> tuple[Method, FittedDetector]:
    """Select the method for `settings` and `training_data`, and fit its detector to `images`.

    The images share one grid, and are sampled on `engine` in and around `aoi_mask`. With
    `should_output_probability`, a detector that has a probability of change also returns it.
    """
    signatures, after_signatures, example_features = training_data
    if after_signatures and not signatures:
        raise ParameterError("AFTER_SIGNATURES is set, but SIGNATURES is not. Set SIGNATURES too.")
    grid, feedback = images.before.grid, engine.feedback
    large_patch_engine, sampling_engine, examples_engine = engine.split_progress(1, 3, 1)
    sampler = PatchSampler(aoi_mask, grid, large_patch_engine)
    examples = rasterize_examples(example_features, grid, feedback) if example_features else None

    selection = select_method(images, signatures, settings, sampler, feedback)
    suffix = " (selected automatically)" if settings.method == Method.AUTOMATIC else ""
    feedback.info(f"Method: {selection.method.full_name}{suffix}")
    inputs = BuilderInputs(
        images=selection.images,
        signatures=selection.signatures,
        after_signatures=after_signatures,
        examples=examples,
        settings=settings,
        should_output_probability=should_output_probability,
        sampler=sampler,
        sampling_engine=sampling_engine,
        examples_engine=examples_engine,
        feedback=feedback,
    )
    return selection.method, DETECTOR_BUILDERS[selection.method](inputs)


def _build_comparison_detector(inputs: BuilderInputs) -> FittedDetector:
    """Build post-classification comparison of two class maps, or of two images with signatures."""
    if inputs.examples:
        raise ParameterError(
            "Post-classification comparison does not use EXAMPLES. Clear EXAMPLES, or set another "
            "METHOD."
        )
    if inputs.signatures is None:
        return _build_class_map_comparison(inputs)
    matched_pair = match_signatures(inputs, inputs.signatures)
    sample, class_mapping = sample_for_classification(
        inputs, matched_pair, uses_signature_extension=False
    )
    _, before_signatures, after_signatures = matched_pair
    encoding = _build_encoding(
        before_signatures.classes, after_signatures.classes, class_mapping, inputs.settings
    )
    labellers = SignatureLabeller(before_signatures), SignatureLabeller(after_signatures)
    halo = max(labeller.halo for labeller in labellers)
    return FittedDetector(PostClassificationDetector(encoding, *labellers, halo), sample.images)


def _build_joint_detector(inputs: BuilderInputs) -> FittedDetector:
    """Build joint classification of both dates, with transition probabilities fitted by EM.

    Without `inputs.after_signatures`, those of the after date come from signature extension.
    """
    signatures = cast(Signatures, inputs.signatures)  # `select_method` requires them
    settings, uses_signature_extension = inputs.settings, inputs.after_signatures is None
    _check_joint_models(signatures, inputs.after_signatures)
    matched_pair = match_signatures(inputs, signatures)
    sample, class_mapping = sample_for_classification(
        inputs, matched_pair, uses_signature_extension
    )
    _, before_signatures, after_signatures = matched_pair
    encoding = _build_encoding(
        before_signatures.classes,
        after_signatures.classes,
        class_mapping,
        settings,
        has_outlier_class=True,
    )

    sar_scale = _select_sar_scale_for_joint_method(inputs, matched_pair)
    distance = fit_change_distance(inputs, sample.patches, sar_scale)
    unsupervised_estimator = UnsupervisedOddsEstimator(distance, sample.patches)
    scorer = apply_examples(inputs, sample, unsupervised_estimator, sar_scale)
    joint_sample = JointSample.from_patches(
        sample.patches, distance.sample_weights, scorer, len(before_signatures.classes)
    )
    transition_model = TransitionModel(
        class_mapping.same_class_indices, class_mapping.same_class_mask
    )
    if uses_signature_extension:
        after_signatures = _extend_to_after_image(
            before_signatures,
            sample.images.after,
            distance,
            transition_model,
            joint_sample,
            inputs.feedback,
        )
    classifier = JointClassifier(
        (before_signatures, after_signatures),
        transition_model,
        joint_sample,
        uses_signature_extension,
    )
    detector = JointDetector(
        scorer,
        settings.smoothing,
        encoding,
        classifier,
        should_output_probability=inputs.should_output_probability,
    )
    return FittedDetector(detector, sample.images, after_signatures)


def _build_spectral_detector(inputs: BuilderInputs) -> FittedDetector:
    """Build binary change detection by multivariate alteration detection (MAD)."""
    return _build_threshold_detector(inputs, sar_scale=None)


def _build_sar_ratio_detector(inputs: BuilderInputs) -> FittedDetector:
    """Build binary change detection by the log ratio of SAR intensities."""
    return _build_threshold_detector(inputs, inputs.settings.sar_scale)


DETECTOR_BUILDERS: Mapping[Method, Callable[[BuilderInputs], FittedDetector]] = {
    Method.COMPARISON: _build_comparison_detector,
    Method.JOINT: _build_joint_detector,
    Method.SPECTRAL: _build_spectral_detector,
    Method.SAR_RATIO: _build_sar_ratio_detector,
}


def _build_class_map_comparison(inputs: BuilderInputs) -> FittedDetector:
    """Build post-classification comparison for `inputs.images` that are class maps."""
    settings = inputs.settings
    before_classes, after_classes = (
        _read_map_classes(image, settings.method == Method.AUTOMATIC, engine)
        for image, engine in zip(inputs.images, inputs.sampling_engine.split_progress(1, 1))
    )
    mapping = match_classes(before_classes, after_classes, settings.match_names, inputs.feedback)
    encoding = _build_encoding(before_classes, after_classes, mapping, settings)
    labellers = LabelEncoder(before_classes), LabelEncoder(after_classes)
    return FittedDetector(PostClassificationDetector(encoding, *labellers), inputs.images)


def _read_map_classes(image: Image, is_automatic: bool, engine: TileEngine) -> Sequence[MapClass]:
    """Return the classes of the class map `image`, whose codes are read on `engine`.

    With `is_automatic`, a raster with many values and no legend is rejected as ambiguous.
    """
    is_inferred_map = is_automatic and not has_stored_legend(image)
    max_classes = MAX_INFERRED_CLASSES if is_inferred_map else MAX_CLASSES
    try:
        return read_legend(image, engine, max_classes).classes
    except NotClassMapError:
        if is_automatic:
            raise build_ambiguous_raster_error(image) from None
        raise


def _build_encoding(
    before_classes: Sequence[MapClass],
    after_classes: Sequence[MapClass],
    class_mapping: ClassMapping,
    settings: DetectChangeSettings,
    has_outlier_class: bool = False,
) -> TransitionEncoding:
    """Return the from-to encoding, which can revert changes if `settings.min_pixels` needs that."""
    return TransitionEncoding(
        before_classes,
        after_classes,
        class_mapping,
        has_outlier_class=has_outlier_class,
        can_revert_changes=settings.min_pixels > 1,
    )


def _build_threshold_detector(inputs: BuilderInputs, sar_scale: SarScale | None) -> FittedDetector:
    """Build a binary detector from the SAR log ratio on `sar_scale`, or from MAD if that is None.

    If the images are uncorrelated, the detector needs `inputs.examples` and uses only those.
    """
    sample = coregister_and_sample(inputs, inputs.images)
    scorer: ChangeOddsEstimator
    try:
        distance = fit_change_distance(inputs, sample.patches, sar_scale)
        unsupervised_estimator = UnsupervisedOddsEstimator(distance, sample.patches)
    except UncorrelatedImagesError:
        if inputs.examples is None:
            raise
        inputs.feedback.info("BEFORE and AFTER are uncorrelated, so only EXAMPLES define change.")
        scorer = fit_supervised_estimator(inputs, inputs.examples, sample, None, sar_scale)
    else:
        scorer = apply_examples(inputs, sample, unsupervised_estimator, sar_scale)
    detector = ThresholdDetector(
        scorer,
        inputs.settings.smoothing,
        should_output_probability=inputs.should_output_probability,
    )
    return FittedDetector(detector, sample.images)


def _check_joint_models(signatures: Signatures, after_signatures: Signatures | None) -> None:
    """Raise `ParameterError` unless both dates' models have densities.

    If `after_signatures` is None, the model of `signatures` must also support adaptation.
    """
    option = "Joint classification (METHOD)"
    if after_signatures is None:
        SupportsSignatureExtension.require_model(
            signatures.model, f"{option} without AFTER_SIGNATURES"
        )
    for date_signatures in (signatures, after_signatures or signatures):
        DensityModel.require_model(date_signatures.model, option)


def _select_sar_scale_for_joint_method(
    inputs: BuilderInputs, matched_pair: MatchedImagePair
) -> SarScale | None:
    """Return the SAR scale of `matched_pair`, or None if it is not SAR.

    Joint classification then measures change by the log ratio or, for None, by IR-MAD.
    """
    images, before_signatures, after_signatures = matched_pair
    n_bands = len(before_signatures.used_band_indices)
    if n_bands != len(after_signatures.used_band_indices):
        return None
    if isinstance(before_signatures.model, SupportsSar):
        return before_signatures.model.sar_scale
    if n_bands <= MAX_POLARIZATIONS and is_sar_pair(images, inputs.sampler):
        return inputs.settings.sar_scale
    return None


def _extend_to_after_image(
    signatures: Signatures,
    after_image: Image,
    distance: ChangeDistance,
    transition_model: TransitionModel,
    sample: JointSample,
    feedback: Feedback,
) -> Signatures:
    """Return the before date's `signatures` adapted to `after_image`, by signature extension.

    A SAR model is scaled by the no-change intensity ratio of `distance`. Any other model is adapted
    through the unchanged pixels of `sample`, which also refits `transition_model` in place.
    """
    feedback.info("Signature extension: SIGNATURES are adapted to AFTER through unchanged pixels.")
    if isinstance(signatures.model, SupportsSar) and isinstance(distance, SarLogRatio):
        model = signatures.model.with_intensity_gains(np.exp(distance.no_change_offsets))
    else:
        model, seasonal_labels = extend_signatures(
            signatures.density_model, transition_model, sample, feedback
        )
        if len(seasonal_labels):
            names = format_name_list([signatures.class_names[label] for label in seasonal_labels])
            feedback.warn(
                f"All pixels of {names} have a different spectrum in AFTER but the same texture, "
                "which is treated as seasonal variation. If the land cover has changed, set "
                "AFTER_SIGNATURES."
            )
    units_by_band_index = {
        index: band.units
        for index, band in zip(signatures.used_band_indices, after_image.selected_bands)
    }
    n_training_bands = len(signatures.band_names)
    band_units = tuple(units_by_band_index.get(index, "") for index in range(n_training_bands))
    extended_signatures = replace(
        signatures, model=model, band_units=band_units, neighbourhood_features=None
    )
    return extended_signatures.with_notes({"Carried": f"to {after_image.name}"})
