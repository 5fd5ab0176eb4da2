"""The inputs of the detector builders, and the sampling and fitting steps that they share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...common.feedback import Feedback
from ...common.options import SarScale
from ...core.change.image_pair import ArrayPair
from ...core.change.mad import MadDistance
from ...core.change.sar_log_ratio import LogIntensityTransform, SarLogRatio
from ...core.change.supervised import ChangeFeatureExtractor, SupervisedOddsEstimator
from ...core.change.unsupervised import (
    ChangeDistance,
    ChangeOddsEstimator,
    UnsupervisedOddsEstimator,
)
from ...core.classification.signatures import Signatures
from ...core.heuristics.radiometry import check_radiometric_consistency
from ...core.legend.class_mapping import ClassMapping, match_classes
from ...engine.executor import TileEngine
from ..band_matching import check_radiometry_on_probes
from .examples import ExampleFeatures, read_example_pixels
from .inputs import (
    ImagePair,
    MatchedImagePair,
    coregister_images,
    match_pair_to_signatures,
)
from .patch_sampler import PatchSampler
from .settings import DetectChangeSettings


@dataclass(frozen=True)
class BuilderInputs:
    """The inputs of a detector builder. `images` and `signatures` are as in `MethodSelection`."""

    images: ImagePair
    signatures: Signatures | None
    after_signatures: Signatures | None
    examples: ExampleFeatures | None
    settings: DetectChangeSettings
    should_output_probability: bool
    sampler: PatchSampler
    sampling_engine: TileEngine  # reads the small patches, or the codes of class maps
    examples_engine: TileEngine
    feedback: Feedback


class PairSample(NamedTuple):
    """An image pair after any co-registration, and the small patches that were read from it."""

    images: ImagePair
    patches: ArrayPair


def coregister_and_sample(inputs: BuilderInputs, images: ImagePair) -> PairSample:
    """Co-register `images` if `inputs.settings.align` is set, and then read the small patches."""
    if inputs.settings.align:
        large_patches = inputs.sampler.read_large_patches(images)
        images = coregister_images(images, large_patches, inputs.feedback)
    return PairSample(images, inputs.sampler.read_small_patches(images, inputs.sampling_engine))


def match_signatures(inputs: BuilderInputs, signatures: Signatures) -> MatchedImagePair:
    """Match the bands of `inputs.images` to the before `signatures` and any after signatures."""
    return match_pair_to_signatures(
        inputs.images, signatures, inputs.after_signatures, inputs.settings.bands, inputs.feedback
    )


def sample_for_classification(
    inputs: BuilderInputs, matched_pair: MatchedImagePair, uses_signature_extension: bool
) -> tuple[PairSample, ClassMapping]:
    """Return a sample of `matched_pair`, and the mapping between the classes of its two dates.

    Each image is checked against the radiometric scale of its signatures. With
    `uses_signature_extension`, the after image is exempt, because signature extension adapts to its
    scale. `inputs` provides the settings and the sampler.
    """
    settings, feedback = inputs.settings, inputs.feedback
    images, before_signatures, after_signatures = matched_pair
    checked_signatures = [before_signatures]
    if not uses_signature_extension:
        checked_signatures.append(after_signatures)
    if not settings.ignore_scale:
        for image, signatures in zip(images, checked_signatures):
            check_radiometry_on_probes(image, inputs.sampler.fit_mask, signatures)
    class_mapping = match_classes(
        before_signatures.classes, after_signatures.classes, settings.match_names, feedback
    )
    sample = coregister_and_sample(inputs, images)
    for pixels, signatures in zip(sample.patches.gather_valid_pixels(), checked_signatures):
        check_radiometric_consistency(
            signatures.density_model, pixels, settings.ignore_scale, feedback
        )
    return sample, class_mapping


def fit_change_distance(
    inputs: BuilderInputs, patches: ArrayPair, sar_scale: SarScale | None
) -> ChangeDistance:
    """Fit the SAR log ratio on `sar_scale` to `patches`, or the MAD distance if that is None.

    MAD is smoothed unless `inputs.settings.smoothing` is 0.
    """
    if sar_scale is None:
        return MadDistance(patches, inputs.settings.smoothing > 0, inputs.feedback)
    return SarLogRatio(patches, sar_scale)


def apply_examples(
    inputs: BuilderInputs,
    sample: PairSample,
    unsupervised_estimator: UnsupervisedOddsEstimator,
    sar_scale: SarScale | None,
) -> ChangeOddsEstimator:
    """Return `unsupervised_estimator`, combined with a supervised one if `inputs` has examples.

    `sample` and `sar_scale` are as in `fit_supervised_estimator`.
    """
    if inputs.examples is None:
        return unsupervised_estimator
    return fit_supervised_estimator(
        inputs, inputs.examples, sample, unsupervised_estimator, sar_scale
    )


def fit_supervised_estimator(
    inputs: BuilderInputs,
    examples: ExampleFeatures,
    sample: PairSample,
    unsupervised_estimator: UnsupervisedOddsEstimator | None,
    sar_scale: SarScale | None,
) -> SupervisedOddsEstimator:
    """Fit a Gaussian discriminant analysis to `examples` and the unlabelled pixels of `sample`.

    The log odds of `unsupervised_estimator` are a feature, unless it misses nearly all examples of
    change. If `sar_scale` is not None, the images are first converted to log intensity. The
    example pixels are read on `inputs.examples_engine`.
    """
    images, patches = sample
    log_transform = None if sar_scale is None else LogIntensityTransform(patches, sar_scale)
    extractor = ChangeFeatureExtractor(patches, unsupervised_estimator, log_transform)
    example_pixels = read_example_pixels(images, examples, extractor, inputs.examples_engine)
    if unsupervised_estimator and example_pixels.has_low_unsupervised_recall():
        inputs.feedback.info(
            "Unsupervised detection misses the examples of change, so only EXAMPLES define change."
        )
        return fit_supervised_estimator(inputs, examples, sample, None, sar_scale)
    return SupervisedOddsEstimator(extractor, example_pixels, patches, inputs.feedback)
