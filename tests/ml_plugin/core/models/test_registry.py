"""The registry is consistent, and one entry adds a discriminative model to every tool."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from support.gdal_io import read_raster, write_raster

import maxlik
from maxlik import Feedback
from maxlik.ml_plugin.common.errors import ParameterError, RadiometryError, SignatureFileError
from maxlik.ml_plugin.common.options import Method, ModelType, Option, Rule
from maxlik.ml_plugin.core.models import registry
from maxlik.ml_plugin.core.models.class_model import ClassModel
from maxlik.ml_plugin.core.models.gaussian import fit_gaussian
from maxlik.ml_plugin.core.models.samples import TrainingSamples
from maxlik.ml_plugin.core.training.fit import fit_model
from maxlik.ml_plugin.core.training.model_config import ModelConfig
from maxlik.ml_plugin.jobs.classify import job as classify_job

# Three classes in vertical stripes. Every second square of 4 × 4 pixels is an ROI.
ROWS, COLUMNS = np.indices((48, 48))
CODES = 1 + COLUMNS // 16
ROI_CODES = np.where((ROWS // 4 % 2 == 0) & (COLUMNS // 4 % 2 == 0), CODES, 0)
IMAGE = np.random.default_rng(0).normal(100 + 20 * CODES, 2, (3, 48, 48)).astype(np.float32)

ExtendedDistribution = Option(
    "ExtendedDistribution", {**ModelType.__members__, "SOFTMAX": len(ModelType)}
)


class SoftmaxModel(ClassModel):
    """A softmax regression on scaled bands: the required interface, and no capability."""

    model_name = "softmax"
    display_name = "Softmax"
    class_parameter_names = ("coefficients", "intercepts")
    shared_parameter_names = ("band_scales",)

    def __init__(self, means, covariances, coefficients, intercepts, band_scales):
        super().__init__(means, covariances)
        self.coefficients = np.array(coefficients, float)
        self.intercepts = np.array(intercepts, float)
        self.band_scales = np.array(band_scales, float)

    def compute_log_scores(self, pixels):
        logits = self.coefficients @ (pixels / self.band_scales[:, None]) + self.intercepts[:, None]
        return logits - special.logsumexp(logits, axis=0)


def fit_softmax(samples, config, feedback):
    gaussians = fit_gaussian(samples, config.covariance_estimator)
    band_scales = np.sqrt(np.diag(samples.moments.pooled_covariance))
    coefficients = gaussians.means / band_scales
    intercepts = -0.5 * (coefficients**2).sum(axis=1)
    return SoftmaxModel(
        gaussians.means, gaussians.covariances, coefficients, intercepts, band_scales
    )


@pytest.fixture
def softmax_signatures(monkeypatch):
    """Register `SoftmaxModel`, train it on image.tif, and save it as softmax.json."""
    spec = registry.ModelSpec(
        ExtendedDistribution.SOFTMAX, SoftmaxModel, fit_softmax, uses_covariance_estimator=False
    )
    monkeypatch.setattr(registry, "MODEL_SPECS", (*registry.MODEL_SPECS, spec))
    monkeypatch.setattr(ModelType, "parse", ExtendedDistribution.parse)
    write_raster("image.tif", IMAGE)
    write_raster("rois.tif", ROI_CODES[None].astype(np.uint8), nodata=0)
    return maxlik.train("image.tif", labels="rois.tif", model="softmax", output="softmax.json")


def test_every_model_option_has_one_registry_entry():
    model_types = sorted(spec.model_type for spec in registry.MODEL_SPECS)
    assert model_types == [member for member in ModelType if member != ModelType.BEST]
    assert all(ModelType.parse(spec.name) == spec.model_type for spec in registry.MODEL_SPECS)


@pytest.mark.parametrize(("n_bands", "sar_names"), [(2, ["gamma", "fisher"]), (5, [])])
def test_sar_models_are_candidates_only_for_few_bands(rng, n_bands, sar_names):
    indices = np.arange(200)
    samples = TrainingSamples(
        rng.gamma(4, 1, (n_bands, 200)), indices % 2, indices, "ab", "vwxyz"[:n_bands]
    )
    names = [spec.name for spec in registry.list_candidate_specs(samples)]
    assert names == ["gaussian", "student", "mixture", *sar_names]


def test_registered_model_is_saved_and_loaded_with_its_shared_parameters(softmax_signatures):
    model = softmax_signatures.model
    document = json.loads(Path("softmax.json").read_text("utf-8"))
    assert document["parameters"] == {"band_scales": model.band_scales.tolist()}
    loaded_model, pixels = maxlik.load_signatures("softmax.json").model, IMAGE.reshape(3, -1)
    assert type(loaded_model) is SoftmaxModel
    assert np.array_equal(loaded_model.compute_log_scores(pixels), model.compute_log_scores(pixels))

    del document["parameters"]["band_scales"]
    Path("damaged.json").write_text(json.dumps(document), "utf-8")
    with pytest.raises(SignatureFileError, match="band_scales"):
        maxlik.load_signatures("damaged.json")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smoothing": 1, "probability": "probability.tif", "report": "report.html"},
        {"priors": "estimated", "rule_images": "rules.tif", "rule_space": "log_likelihoods"},
        {"min_probability": 0.5, "max_distance": 50},
        {"rule": Rule.MINIMUM_DISTANCE, "confidence": "confidence.tif", "partial_pixels": True},
    ],
)
def test_registered_model_classifies_an_image(softmax_signatures, options):
    maxlik.classify("image.tif", "softmax.json", "map.tif", **options)
    assert np.array_equal(read_raster("map.tif").squeeze(), CODES)


def test_registered_model_classifies_with_a_zero_prior(softmax_signatures):
    maxlik.classify("image.tif", "softmax.json", "map.tif", priors={1: 0, 2: 0.5, 3: 0.5})
    assert np.array_equal(read_raster("map.tif").squeeze(), np.maximum(CODES, 2))


def test_registered_model_trains_with_context_and_a_report(softmax_signatures):
    maxlik.train(
        "image.tif", labels="rois.tif", model="softmax", neighbourhood="always", report="a.html"
    )
    maxlik.train("image.tif", labels="rois.tif", model="best", report="b.html")
    assert all("Softmax" in Path(name).read_text("utf-8") for name in ("a.html", "b.html"))


def test_radiometric_check_uses_the_moments_of_a_model_without_p_values(softmax_signatures):
    write_raster("scaled.tif", IMAGE * 10_000)
    with pytest.raises(RadiometryError):
        maxlik.classify("scaled.tif", "softmax.json", "map.tif")


@pytest.mark.parametrize(
    ("options", "parameter_name"),
    [
        ({"reject_fraction": 0.01}, "REJECT_FRACTION"),
        ({"confidence": "confidence.tif"}, "CONFIDENCE"),
        ({"partial_pixels": True}, "PARTIAL_PIXELS"),
    ],
)
def test_classify_rejects_an_unsupported_option_before_reading_pixels(
    softmax_signatures, monkeypatch, options, parameter_name
):
    monkeypatch.setattr(classify_job, "inspect_image", None)
    with pytest.raises(ParameterError, match=f"{parameter_name}.*Softmax"):
        maxlik.classify("image.tif", "softmax.json", "map.tif", **options)
    assert not Path("map.tif").exists()


def test_train_rejects_self_training_without_p_values(softmax_signatures):
    with pytest.raises(ParameterError, match="REFINE.*Softmax"):
        maxlik.train("image.tif", labels="rois.tif", model="softmax", refine=True)


def test_model_selection_with_self_training_omits_models_without_p_values(softmax_signatures):
    pixels, labels = IMAGE.reshape(3, -1).astype(float), CODES.ravel() - 1
    samples = TrainingSamples(pixels, labels, np.arange(len(labels)), "abc", "xyz")
    config = ModelConfig(ModelType.BEST)
    softmax_config = replace(config, model_type=ExtendedDistribution.SOFTMAX)
    assert softmax_config in fit_model(samples, config, Feedback()).candidate_cv_results
    assert softmax_config not in fit_model(samples, config, Feedback(), pixels).candidate_cv_results


def test_change_detection_compares_maps_but_rejects_joint_classification(softmax_signatures):
    write_raster("after.tif", IMAGE[:, ::-1])
    arguments = {"signatures": "softmax.json", "output": "change.tif", "align": False}
    with pytest.raises(ParameterError, match="METHOD.*AFTER_SIGNATURES.*Softmax"):
        maxlik.detect_change("image.tif", "after.tif", method=Method.JOINT, **arguments)
    with pytest.raises(ParameterError, match="METHOD.*densities.*Softmax"):
        maxlik.detect_change("image.tif", "after.tif", after_signatures="softmax.json", **arguments)
    arguments["method"] = Method.COMPARISON
    with pytest.raises(ParameterError, match="band 3.*Softmax"):
        maxlik.detect_change("image.tif", "after.tif", bands=[1, 2], **arguments)
    maxlik.detect_change("image.tif", "after.tif", **arguments)
    assert len(np.unique(read_raster("change.tif"))) == 3
