"""Spectral signatures: a fitted class model, with its classes and its bands."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import BandError, ParameterError
from ...common.feedback import Feedback
from ...common.formatting import format_count
from ...common.options import Covariance, ModelType
from ..arrays.error_state import with_default_errstate
from ..arrays.frozen import to_read_only
from ..band_names import format_band_name
from ..legend.class_field import assign_classes
from ..legend.legend import MapClass
from ..models.class_model import ClassModel
from ..models.covariance import CovarianceEstimator
from ..models.density import DensityModel
from ..models.gaussian import to_density_model
from ..models.samples import TrainingSamples
from ..scoring.scorer import POSTERIOR_TOLERANCE, compute_posteriors
from ..training.fit import FitResult, fit_model
from ..training.model_config import ModelConfig
from .mean_field import clip_temperature
from .neighbourhood_features import NeighbourhoodFeatures

_MIN_POOLING_WEIGHT = 1e-9  # keeps the sum of weights positive if every class has one pixel
_TUPLE_FIELDS = (
    *("classes", "band_names", "used_band_indices", "dropped_band_indices"),
    *("band_units", "roi_fingerprints", "recommended_priors"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Signatures:
    """An immutable classifier: the classes, their fitted model, and the bands that it uses.

    Get one from `train`, `cluster`, `load_signatures` or `Signatures.fit`, and a modified copy from
    `with_notes` or `dataclasses.replace`. As in scikit-learn, the methods take one row per pixel.

    Attributes
    ----------
    classes : tuple of Category
        The code, name and colour of each class, in code order.
    pixel_counts : ndarray of shape (n_classes,) or None
        The number of training pixels of each class, or None if the file format has none.
    model : ClassModel
        The fitted model, with `means` (n_classes, n_used_bands) and `covariances`
        (n_classes, n_used_bands, n_used_bands).
    band_names : tuple of str
        The names of all n_bands bands of the training image, with "" for an unnamed band.
    used_band_indices : tuple of int
        The indices in `band_names` of the model's bands.
    dropped_band_indices : tuple of int
        The indices of the bands that training dropped as constant or duplicate.
    temperature : float
        The divisor, at least 1, that calibrates the log-likelihoods (temperature scaling).
    notes : mapping of str to str
        A description of the training, by topic. It is for display only, and its wording may change.
    band_units : tuple of str
        The units of each of `band_names`, with "" for unknown units. It may be empty.
    is_format_v1 : bool
        Whether the file had format version 1, which reads a product's band files as stored.
    roi_fingerprints : tuple of int
        Hashes of the training ROIs, to detect their reuse as reference data.
    neighbourhood_features : NeighbourhoodFeatures or None
        The model of the local means of the used bands, if training selected one.
    recommended_priors : tuple of float
        The priors that training recommends, in code order. It is empty for equal priors.
    recommended_smoothing : float
        The smoothing weight that training recommends, and that ``smoothing=1`` selects.
    file_name : str
        The name of the file that the signatures were loaded from, or "".

    Examples
    --------
    >>> signatures = maxlik.Signatures.fit([9, 10, 11, 19, 20, 21], [1, 1, 1, 2, 2, 2])
    >>> signatures.predict([12, 18])
    array([1, 2])
    """

    classes: tuple[MapClass, ...]
    pixel_counts: np.ndarray | None
    model: ClassModel
    band_names: tuple[str, ...]
    used_band_indices: tuple[int, ...]
    dropped_band_indices: tuple[int, ...] = ()
    temperature: float = 1.0
    notes: Mapping[str, str] = field(default_factory=dict)
    band_units: tuple[str, ...] = ()
    is_format_v1: bool = False
    roi_fingerprints: tuple[int, ...] = ()
    neighbourhood_features: NeighbourhoodFeatures | None = None
    recommended_priors: tuple[float, ...] = ()
    recommended_smoothing: float = 1.0
    file_name: str = ""

    def __post_init__(self) -> None:
        """Replace the containers with immutable copies."""
        if not isinstance(self.model, ClassModel):
            raise _build_argument_error("model", self.model, "the model of other signatures")
        for name in _TUPLE_FIELDS:
            values = getattr(self, name)
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise _build_argument_error(name, values, "a tuple or a list")
            object.__setattr__(self, name, tuple(values))
        if self.pixel_counts is not None:
            object.__setattr__(self, "pixel_counts", to_read_only(self.pixel_counts))
        object.__setattr__(self, "notes", MappingProxyType(_copy_notes(self.notes)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle through the constructor, since a read-only mapping cannot be pickled."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        values["notes"] = dict(self.notes)
        return type(self), tuple(values.values())

    def __repr__(self) -> str:
        return (
            f"<Signatures: {self.model.display_name} model, n_classes={len(self.classes)}, "
            f"n_bands={len(self.band_names)}>"
        )

    @classmethod
    def from_fit_result(
        cls,
        fit_result: FitResult,
        classes: Sequence[MapClass],
        band_names: Sequence[str],
        training_band_indices: Sequence[int],
    ) -> Signatures:
        """Return the signatures of a model that was fitted to some of an image's bands.

        Parameters
        ----------
        fit_result : FitResult
            The result of `fit_model`.
        classes : sequence of Category
            The model's classes, in code order.
        band_names : sequence of str
            The names of all bands of the image.
        training_band_indices : sequence of int
            The indices in `band_names` of the bands that `fit_model` was given.

        Returns
        -------
        Signatures
        """
        return cls(
            tuple(classes),
            fit_result.samples.moments.counts.astype(np.int64),
            fit_result.model,
            tuple(band_names),
            tuple(training_band_indices[index] for index in fit_result.used_band_indices),
            tuple(training_band_indices[index] for index in fit_result.dropped_band_reasons),
            fit_result.temperature,
            fit_result.describe_model(),
        )

    @classmethod
    @with_default_errstate
    def fit(
        cls,
        pixels: ArrayLike,
        labels: ArrayLike,
        rois: ArrayLike | None = None,
        *,
        model: int | str = "gaussian",
        covariance: int | str = "automatic",
    ) -> Signatures:
        """Fit signatures to labelled pixels.

        Parameters
        ----------
        pixels : array-like of shape (n_pixels, n_bands), or (n_pixels,) for one band
            The training pixels, which must be finite.
        labels : array-like of shape (n_pixels,)
            Each pixel's class, as an integer code or a name. Names get codes from 1 in alphabetical
            order. A pixel whose label is None, NaN or "" is ignored.
        rois : array-like of shape (n_pixels,), optional
            The ID of each pixel's ROI. Cross-validation holds out the pixels of an ROI together.
            By default, the pixels are independent.
        model : str or int, default "gaussian"
            The class density: "gaussian", "mixture", "student", "gamma", "fisher", or "best" to
            select one by cross-validation.
        covariance : str or int, default "automatic"
            The covariance estimator: "automatic" (shrinkage), "per_class", "pooled" or "diagonal".

        Returns
        -------
        Signatures
            The fitted signatures, with unnamed bands.

        Raises
        ------
        ParameterError
            If an argument has a wrong type, shape or value.
        ClassError
            If no pixel has a class, or a code is fractional or too large.
        TrainingError
            If the pixels are insufficient to fit the model.
        LimitError
            If there are too many classes or bands.
        """
        model_config = ModelConfig(
            ModelType.parse(model), CovarianceEstimator(Covariance.parse(covariance))
        )
        band_values = _transpose_pixels(pixels).astype(float)
        _check_finite_pixels(band_values)
        n_bands, n_pixels = band_values.shape
        class_values = _to_per_pixel_array("labels", labels, n_pixels)
        classes, class_indices, _ = assign_classes(class_values.tolist())
        labelled_mask = class_indices >= 0
        band_names = [""] * n_bands
        samples = TrainingSamples(
            band_values[:, labelled_mask],
            class_indices[labelled_mask],
            _compute_roi_indices(rois, class_indices, len(classes)),
            [map_class.name for map_class in classes],
            [format_band_name(band_names, index) for index in range(n_bands)],
        )
        fit_result = fit_model(samples, model_config, Feedback())
        return cls.from_fit_result(fit_result, classes, band_names, range(n_bands))

    def with_notes(self, notes: Mapping[str, str]) -> Signatures:
        """Return a copy with additional notes.

        Parameters
        ----------
        notes : mapping of str to str
            The text by topic. It replaces an existing note on the same topic.

        Returns
        -------
        Signatures

        Raises
        ------
        ParameterError
            If `notes` is not a mapping.
        """
        return replace(self, notes={**self.notes, **_copy_notes(notes)})

    @property
    def density_model(self) -> DensityModel:
        """`model` if it has class densities, and otherwise the Gaussians of its class moments."""
        return to_density_model(self.model)

    @property
    def used_band_units(self) -> list[str]:
        """The units of each of the model's bands, with "" for unknown units."""
        units = self.band_units
        return [units[index] if units else "" for index in self.used_band_indices]

    @property
    def codes(self) -> np.ndarray:
        """The class codes (n_classes,), in ascending order."""
        return np.array([map_class.code for map_class in self.classes])

    @property
    def class_names(self) -> list[str]:
        """The class names, in code order."""
        return [map_class.name for map_class in self.classes]

    @property
    def pooled_covariance(self) -> np.ndarray:
        """The pooled within-class covariance matrix (n_used_bands, n_used_bands).

        Each class is weighted by its pixel count minus 1, or equally if the counts are unknown.
        """
        counts = self.pixel_counts
        weights = None if counts is None else np.maximum(counts - 1, _MIN_POOLING_WEIGHT)
        return np.average(self.model.covariances, axis=0, weights=weights)

    def get_context_weight(self, smoothing: float) -> float:
        """Return a weight of spatial context, scaled to offset overconfident likelihoods.

        Parameters
        ----------
        smoothing : float
            The weight that calibrated likelihoods would need.

        Returns
        -------
        float
            `smoothing` times the clipped `temperature`.
        """
        return smoothing * clip_temperature(self.temperature)

    def resolve_smoothing(self, smoothing: float) -> float:
        """Return the smoothing weight that a value of the `smoothing` parameter selects.

        Parameters
        ----------
        smoothing : float
            Up to 1, a fraction of `recommended_smoothing`. Any excess over 1 is added to that.

        Returns
        -------
        float
        """
        return min(smoothing, 1) * self.recommended_smoothing + max(smoothing - 1, 0)

    @with_default_errstate
    def predict(self, pixels: ArrayLike, priors: ArrayLike | None = None) -> np.ndarray:
        """Return the code of each pixel's most probable class, without spatial context.

        Parameters
        ----------
        pixels : array-like of shape (n_pixels, n_bands), or (n_pixels,) for one band
            The pixels, in all bands of the training image. The used bands must be finite.
        priors : list, tuple or ndarray of shape (n_classes,), optional
            Positive priors in code order, which need not sum to 1. By default, they are equal.

        Returns
        -------
        ndarray of shape (n_pixels,)
            The class codes.

        Raises
        ------
        ParameterError
            If `pixels` or `priors` has a wrong type, shape or value.
        BandError
            If `pixels` has a wrong number of bands.
        """
        classifier = self.model.build_argmin_classifier(self._parse_log_priors(priors))
        return self.codes[classifier(self._select_used_bands(pixels))]

    @with_default_errstate
    def posteriors(self, pixels: ArrayLike, priors: ArrayLike | None = None) -> np.ndarray:
        """Return each pixel's posterior probability of each class, by Bayes' rule.

        Parameters
        ----------
        pixels : array-like of shape (n_pixels, n_bands), or (n_pixels,) for one band
            The pixels, in all bands of the training image. The used bands must be finite.
        priors : list, tuple or ndarray of shape (n_classes,), optional
            Positive priors in code order, which need not sum to 1. By default, they are equal.

        Returns
        -------
        ndarray of shape (n_pixels, n_classes)
            The posteriors, with the classes in code order. Each row sums to 1.

        Raises
        ------
        ParameterError
            If `pixels` or `priors` has a wrong type, shape or value.
        BandError
            If `pixels` has a wrong number of bands.
        """
        log_priors = self._parse_log_priors(priors)
        scorer = self.model.build_discriminant_scorer(log_priors, POSTERIOR_TOLERANCE)
        return compute_posteriors(scorer(self._select_used_bands(pixels)), np.float64).T

    @with_default_errstate
    def log_likelihoods(self, pixels: ArrayLike) -> np.ndarray:
        """Return each pixel's log density in each class.

        Parameters
        ----------
        pixels : array-like of shape (n_pixels, n_bands), or (n_pixels,) for one band
            The pixels, in all bands of the training image. The used bands must be finite.

        Returns
        -------
        ndarray of shape (n_pixels, n_classes)
            Natural logarithms, in code order. A discriminative model gives its log scores.

        Raises
        ------
        ParameterError
            If `pixels` has a wrong type, shape or value.
        BandError
            If `pixels` has a wrong number of bands.
        """
        return self.model.compute_log_scores(self._select_used_bands(pixels)).T

    def _select_used_bands(self, pixels: ArrayLike) -> np.ndarray:
        """Return the model's bands (n_used_bands, n_pixels) of `pixels` (n_pixels, n_bands)."""
        band_values = _transpose_pixels(pixels)
        if len(band_values) != len(self.band_names):
            raise BandError(
                f"`pixels` has {format_count(len(band_values), 'band')}, but the signatures need "
                f"{len(self.band_names)}. Pass one column for each band of the training image."
            )
        band_values = band_values[list(self.used_band_indices)]
        _check_finite_pixels(band_values)
        return band_values

    def _parse_log_priors(self, priors: ArrayLike | None) -> np.ndarray:
        """Return the logarithms (n_classes,) of `priors` (n_classes,), or zeros for None."""
        n_classes = len(self.classes)
        if priors is None:
            return np.zeros(n_classes)
        with suppress(TypeError, ValueError, OverflowError):
            values = np.asarray(priors, float)
            if values.shape == (n_classes,) and (np.isfinite(values) & (values > 0)).all():
                return np.log(values)
        expected = f"a list or array of {format_count(n_classes, 'positive number')}, in code order"
        raise _build_argument_error("priors", priors, expected)


def _compute_roi_indices(rois: ArrayLike | None, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Return consecutive ROI indices (n_labelled,) of the pixels whose label is not negative.

    `rois` and `labels` are (n_pixels,). An ROI with several of the `n_classes` is split by class.
    """
    if rois is None:
        roi_ids = np.arange(len(labels))
    else:
        try:
            _, roi_ids = np.unique(
                _to_per_pixel_array("rois", rois, len(labels)), return_inverse=True
            )
        except TypeError:  # The values cannot be sorted.
            raise _build_argument_error("rois", rois, "only numbers or only strings") from None
    roi_class_keys = roi_ids.astype(np.int64) * n_classes + labels
    _, roi_indices = np.unique(roi_class_keys[labels >= 0], return_inverse=True)
    return roi_indices


def _transpose_pixels(pixels: ArrayLike) -> np.ndarray:
    """Return `pixels` (n_pixels, n_bands), or (n_pixels,) for one band, as (n_bands, n_pixels)."""
    with suppress(TypeError, ValueError):  # such as rows of unequal lengths
        array = np.asarray(pixels)
        if array.ndim in (1, 2) and array.dtype.kind in "uif":
            return np.atleast_2d(array.T)
    raise _build_argument_error("pixels", pixels, "numbers in the shape (n_pixels, n_bands)")


def _to_per_pixel_array(name: str, values: ArrayLike, n_pixels: int) -> np.ndarray:
    """Return the `values` of the argument `name` as an array of shape (`n_pixels`,)."""
    with suppress(TypeError, ValueError):  # such as rows of unequal lengths
        array = np.asarray(values)
        if array.shape == (n_pixels,):
            return array
    raise _build_argument_error(name, values, f"one value per row of `pixels`, {n_pixels:,} in all")


def _check_finite_pixels(pixels: np.ndarray) -> None:
    """Raise `ParameterError` if `pixels` (n_bands, n_pixels) contains NaN or infinity."""
    if not np.isfinite(pixels).all():
        raise ParameterError("`pixels` contains NaN or infinite values. Remove those rows.")


def _copy_notes(notes: Mapping[str, str]) -> dict[str, str]:
    """Return `notes` as a new dict, or raise `ParameterError` if it is not a mapping."""
    if not isinstance(notes, Mapping):
        raise _build_argument_error("notes", notes, "a mapping from topic to text")
    return dict(notes)


def _build_argument_error(name: str, value: object, expected: str) -> ParameterError:
    """Return the error for the invalid `value` of the argument `name`, with what is `expected`."""
    if isinstance(value, np.ndarray):
        description = f"an array of shape {value.shape} and type {value.dtype}"
    else:
        description = f"{reprlib.repr(value)} ({type(value).__name__})"
    return ParameterError(f"`{name}` cannot be {description}. Pass {expected}.")
