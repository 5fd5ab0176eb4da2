"""The list of models. Training, cross-validation and the signature file look models up here.

To add a model, write a module with a `ClassModel` subclass and its fit function, and add an entry
to `MODEL_SPECS`. The dialogs load without numpy, so they cannot read this list: also add a member
to `ModelType` in `common/options.py`, and its translated label to `algorithms/train.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ...common.feedback import Feedback
from ...common.options import ModelType, SarScale
from .class_model import ClassModel
from .covariance import CovarianceEstimator
from .gaussian import GaussianModel, fit_gaussian
from .mixture import GaussianMixtureModel, fit_mixture
from .samples import TrainingSamples
from .sar import FisherModel, GammaModel, fit_fisher, fit_gamma, is_plausibly_sar
from .student import StudentTModel, fit_student_t


class Hyperparameters(Protocol):
    """The training settings that a fit function may read. `ModelConfig` implements this."""

    @property
    def covariance_estimator(self) -> CovarianceEstimator: ...

    @property
    def max_components(self) -> int: ...

    @property
    def sar_scale(self) -> SarScale: ...

    @property
    def looks(self) -> float | None: ...


class ModelSpec(NamedTuple):
    """The registry entry of one model.

    Attributes
    ----------
    model_type : ModelType
        The `MODEL` option that selects the model. Its value is the option's index.
    model_class : type
        The class that `fit` returns, and that a signature file is loaded into.
    fit : callable
        Maps training samples, `Hyperparameters` and a `Feedback` to the fitted model.
    is_candidate : callable
        Whether `ModelType.BEST` cross-validates the model on the given training samples.
    uses_covariance_estimator : bool
        Whether the log scores depend on `COVARIANCE`, so that training tunes the shrinkage.
    supports_subclasses : bool
        Whether the classes are Gaussians or Gaussian mixtures, which `GROUP_FIELD` can combine.
    """

    model_type: ModelType
    model_class: type[ClassModel]
    fit: Callable[[TrainingSamples, Hyperparameters, Feedback], ClassModel]
    is_candidate: Callable[[TrainingSamples], bool] = lambda samples: True
    uses_covariance_estimator: bool = True
    supports_subclasses: bool = False

    @property
    def name(self) -> str:
        """The model's name in signature files and in the Python API."""
        return self.model_class.model_name

    @property
    def display_name(self) -> str:
        """The model's name in reports and messages."""
        return self.model_class.display_name


# `ModelType.BEST` cross-validates the candidates in this order, the simplest first. The first
# is the baseline, which another model replaces only if it is significantly better.
MODEL_SPECS = (
    ModelSpec(
        ModelType.GAUSSIAN,
        GaussianModel,
        fit=lambda samples, config, _: fit_gaussian(samples, config.covariance_estimator),
        supports_subclasses=True,
    ),
    ModelSpec(
        ModelType.STUDENT,
        StudentTModel,
        fit=lambda samples, config, feedback: fit_student_t(
            samples, config.covariance_estimator, feedback
        ),
    ),
    ModelSpec(
        ModelType.MIXTURE,
        GaussianMixtureModel,
        fit=lambda samples, config, feedback: fit_mixture(
            samples, config.covariance_estimator, config.max_components, feedback
        ),
        supports_subclasses=True,
    ),
    ModelSpec(
        ModelType.GAMMA,
        GammaModel,
        fit=lambda samples, config, _: fit_gamma(samples, config.sar_scale, config.looks),
        is_candidate=is_plausibly_sar,
        uses_covariance_estimator=False,
    ),
    ModelSpec(
        ModelType.FISHER,
        FisherModel,
        fit=lambda samples, config, _: fit_fisher(samples, config.sar_scale, config.looks),
        is_candidate=is_plausibly_sar,
        uses_covariance_estimator=False,
    ),
)


def get_model_spec(model_type: ModelType) -> ModelSpec:
    """Return the entry for `model_type`. `ModelType.BEST` has none, and raises `KeyError`."""
    return {spec.model_type: spec for spec in MODEL_SPECS}[model_type]


def find_model_spec(name: str) -> ModelSpec | None:
    """Return the entry of the model that signature files call `name`, or None if it is unknown."""
    return next((spec for spec in MODEL_SPECS if spec.name == name), None)


def list_candidate_specs(samples: TrainingSamples) -> list[ModelSpec]:
    """Return the entries that `ModelType.BEST` compares on `samples`, the baseline first."""
    return [spec for spec in MODEL_SPECS if spec.is_candidate(samples)]
