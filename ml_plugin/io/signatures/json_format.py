"""The plugin's versioned JSON signature format, which docs/signature-format.md specifies.

Every version that was ever written must stay readable. The parsers raise `ValueError`, `KeyError`
or `TypeError` for an invalid document, and `formats.py` converts those to `SignatureFileError`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import numpy as np

from ...common.errors import SignatureFileError
from ...common.limits import MAX_CODE, check_model_size
from ...core.classification.neighbourhood_features import (
    SCALE_DILATIONS,
    LocalMeanModel,
    NeighbourhoodFeatures,
)
from ...core.classification.signatures import Signatures
from ...core.legend.colors import parse_color
from ...core.legend.legend import build_map_classes
from ...core.legend.parsing import parse_code
from ...core.models.class_model import ClassModel
from ...core.models.covariance import is_invertible
from ...core.models.gaussian import GaussianModel
from ...core.models.registry import find_model_spec
from .document import FORMAT_NAME, FORMAT_VERSION, SignatureDocument

# The largest power of ten that float32 holds.
_MAX_ABSOLUTE_VALUE = 1e38
_MIN_STANDARD_DEVIATION = 1e-60
# The largest power of ten that int64 holds.
_MAX_PIXEL_COUNT = 1e18
# The asymmetry that rounding may leave in a correlation matrix.
_MAX_ASYMMETRY = 1e-6


def format_json_signatures(signatures: Signatures) -> str:
    """Return the JSON text of `signatures`. Optional keys are omitted at their default values."""
    model = signatures.model
    document: SignatureDocument = {
        "format": FORMAT_NAME,
        "version": 1 if signatures.is_format_v1 else FORMAT_VERSION,
        "model": model.model_name,
        "notes": dict(signatures.notes),
        "overconfidence": signatures.temperature,
    }
    if signatures.roi_fingerprints:
        document["roi_marks"] = list(signatures.roi_fingerprints)
    if signatures.recommended_priors:
        document["priors"] = list(signatures.recommended_priors)
    if signatures.recommended_smoothing != 1:
        document["smoothing"] = signatures.recommended_smoothing
    document["bands"] = _build_band_records(signatures)
    document["classes"] = _build_class_records(signatures)
    if shared_parameters := model.get_shared_parameters():
        document["parameters"] = {
            name: np.asarray(value).tolist() for name, value in shared_parameters.items()
        }
    if signatures.neighbourhood_features:
        document["neighbourhood"] = _build_neighbourhood_record(signatures.neighbourhood_features)
    return _format_json(document, "") + "\n"


def _build_band_records(signatures: Signatures) -> list[SignatureDocument]:
    """Return the "bands" list: the name, the role and any units of each training image band."""
    roles = dict.fromkeys(signatures.used_band_indices, "used")
    roles.update(dict.fromkeys(signatures.dropped_band_indices, "dropped"))
    records = [
        {"name": name, "role": roles.get(band_index, "unused")}
        for band_index, name in enumerate(signatures.band_names)
    ]
    for record, units in zip(records, signatures.band_units):
        if units:
            record["units"] = units
    return records


def _build_class_records(signatures: Signatures) -> list[SignatureDocument]:
    """Return the "classes" list: each class's legend entry, pixel count and model parameters."""
    model, pixel_counts = signatures.model, signatures.pixel_counts
    parameters = {"mean": model.means, "covariance": model.covariances}
    return [
        {
            **map_class._asdict(),
            "pixels": None if pixel_counts is None else int(pixel_counts[label]),
            **{
                name: np.asarray(values[label]).tolist()
                for name, values in {**parameters, **model.get_class_parameters()}.items()
            },
        }
        for label, map_class in enumerate(signatures.classes)
    ]


def _build_neighbourhood_record(features: NeighbourhoodFeatures) -> SignatureDocument:
    """Return the "neighbourhood" object: the band projection and the Gaussians of each scale."""
    projection = features.projection
    scales = [
        {
            "overconfidence": scale_model.temperature,
            "means": scale_model.interior_model.means.tolist(),
            "covariances": scale_model.interior_model.covariances.tolist(),
        }
        for scale_model in features.scale_models
    ]
    return {"projection": None if projection is None else projection.tolist(), "scales": scales}


def _format_json(value: object, indent: str) -> str:
    """Return `value` as JSON at the level `indent`, with each innermost container on one line."""
    if isinstance(value, dict):
        opening, closing = "{}"
        entries = [(f"{json.dumps(key)}: ", child) for key, child in value.items()]
    else:
        opening, closing = "[]"
        entries = [("", child) for child in value] if isinstance(value, list) else []
    if not any(isinstance(child, (dict, list)) for _, child in entries):
        return json.dumps(value, ensure_ascii=False)
    child_indent = indent + "  "
    lines = ",\n".join(
        child_indent + prefix + _format_json(child, child_indent) for prefix, child in entries
    )
    return f"{opening}\n{lines}\n{indent}{closing}"


def parse_signature_document(document: SignatureDocument) -> Signatures:
    """Validate `document`, and return its signatures with the classes sorted by code."""
    _check_format_and_version(document)
    model_spec = find_model_spec(document["model"])
    if model_spec is None:
        raise ValueError(f'the model "{document["model"]}" is unknown')
    used_band_indices, dropped_band_indices = _parse_band_roles(document["bands"])
    n_bands = len(used_band_indices)
    check_model_size(len(document["classes"]), n_bands)
    if not (n_bands and document["classes"]):
        raise ValueError("it has no bands or no classes")
    class_order = _argsort_class_codes([record["code"] for record in document["classes"]])
    records = [document["classes"][index] for index in class_order]
    class_names = [_sanitize_text(record["name"] or record["code"]) for record in records]
    for record, class_name in zip(records, class_names):
        _check_moments(class_name, record["mean"], record["covariance"], n_bands)
        for mean, covariance in zip(
            record.get("component_means", ()), record.get("component_covariances", ())
        ):
            _check_moments(class_name, mean, covariance, n_bands)
    temperature = float(document.get("overconfidence", 1))
    if not temperature >= 1:
        raise ValueError(f'"overconfidence" is out of range: {temperature:g} is not at least 1')
    smoothing = float(document.get("smoothing", 1))
    if not 0 <= smoothing <= 1:
        raise ValueError(f'"smoothing" is out of range: {smoothing:g} is not from 0 to 1')
    neighbourhood_record = document.get("neighbourhood")
    return Signatures(
        classes=build_map_classes(
            [record["code"] for record in records],
            class_names,
            [parse_color(record.get("color")) for record in records],
        ),
        pixel_counts=_parse_pixel_counts(records),
        model=_parse_model(model_spec.model_class, records, document),
        band_names=tuple(_sanitize_text(band["name"]) for band in document["bands"]),
        used_band_indices=used_band_indices,
        dropped_band_indices=dropped_band_indices,
        temperature=temperature,
        notes={
            _sanitize_text(topic): _sanitize_text(note)
            for topic, note in document.get("notes", {}).items()
        },
        band_units=tuple(_sanitize_text(band.get("units") or "") for band in document["bands"]),
        is_format_v1=document["version"] == 1,
        roi_fingerprints=tuple(int(fingerprint) for fingerprint in document.get("roi_marks", ())),
        neighbourhood_features=(
            _parse_neighbourhood_record(neighbourhood_record, class_names, class_order, n_bands)
            if neighbourhood_record
            else None
        ),
        recommended_priors=_parse_priors(document.get("priors", ()), class_order),
        recommended_smoothing=smoothing,
    )


def _check_format_and_version(document: SignatureDocument) -> None:
    """Raise an error unless `document` is a signature file of a version that can be read."""
    if document.get("format") != FORMAT_NAME:
        raise ValueError(f'it is JSON, but its "format" is not "{FORMAT_NAME}"')
    if document["version"] not in range(1, FORMAT_VERSION + 1):
        raise SignatureFileError(
            f"The signature file has format version {document['version']!r}, and this release "
            f"reads up to version {FORMAT_VERSION}. Update the plugin."
        )


def _parse_band_roles(
    band_records: list[SignatureDocument],
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the indices of the used bands, and those of the dropped bands."""
    roles = [record["role"] for record in band_records]
    if not set(roles) <= {"used", "unused", "dropped"}:
        raise ValueError('the role of a band must be "used", "unused" or "dropped"')
    used_indices = tuple(index for index, role in enumerate(roles) if role == "used")
    dropped_indices = tuple(index for index, role in enumerate(roles) if role == "dropped")
    return used_indices, dropped_indices


def _argsort_class_codes(codes: list[int]) -> list[int]:
    """Validate the class `codes`, and return the indices that sort them."""
    if any(parse_code(code) is None or abs(code) > MAX_CODE for code in codes):
        raise ValueError("a class code is not an integer of at most 32 bits")
    if len(set(codes)) < len(codes):
        raise ValueError("two classes have the same code")
    return sorted(range(len(codes)), key=codes.__getitem__)


def _parse_pixel_counts(class_records: list[SignatureDocument]) -> np.ndarray | None:
    """Return the training pixel counts (n_classes,), or None if any is unknown."""
    counts = [record["pixels"] for record in class_records]
    if not all(count is None or 1 <= count < _MAX_PIXEL_COUNT for count in counts):
        raise ValueError(f"a pixel count is out of range: it must be 1 to {_MAX_PIXEL_COUNT:g}")
    return None if None in counts else np.array(counts, np.int64)


def _parse_priors(values: Sequence[float], class_order: list[int]) -> tuple[float, ...]:
    """Return the priors `values`, which may be empty, permuted by `class_order`."""
    priors = [float(value) for value in values]
    if len(priors) not in (0, len(class_order)) or not all(0 < prior <= 1 for prior in priors):
        raise ValueError("the priors are not one positive probability for each class")
    return tuple(priors[index] for index in class_order) if priors else ()


def _parse_model(
    model_class: type[ClassModel],
    class_records: list[SignatureDocument],
    document: SignatureDocument,
) -> ClassModel:
    """Construct `model_class` from `class_records` and the shared "parameters" of `document`."""
    means = np.array([record["mean"] for record in class_records], float)
    covariances = np.array([record["covariance"] for record in class_records], float)
    class_parameters = {
        name: [record[name] for record in class_records]
        for name in model_class.class_parameter_names
    }
    shared_parameters = {
        name: document["parameters"][name] for name in model_class.shared_parameter_names
    }
    return model_class(means, covariances, **class_parameters, **shared_parameters)


def _parse_neighbourhood_record(
    record: SignatureDocument, class_names: Sequence[str], class_order: list[int], n_bands: int
) -> NeighbourhoodFeatures:
    """Return the neighbourhood features in `record`, for a model of `n_bands` bands.

    The record's lists are in the file's class order, which `class_order` sorts by code.
    """
    projection = None if record["projection"] is None else np.array(record["projection"], float)
    n_features = n_bands
    if projection is not None:
        if projection.shape[1:] != (n_bands,) or not (abs(projection) < _MAX_ABSOLUTE_VALUE).all():
            raise ValueError(f"the neighbourhood's projection is not a matrix of {n_bands} bands")
        n_features = len(projection)
    scale_models = []
    for scale_record in record["scales"]:
        means, covariances = scale_record["means"], scale_record["covariances"]
        temperature = float(scale_record["overconfidence"])
        if not len(means) == len(covariances) == len(class_names):
            raise ValueError("the neighbourhood does not have an entry for each class")
        if not temperature >= 1:
            raise ValueError('the neighbourhood\'s "overconfidence" is not at least 1')
        for class_name, index in zip(class_names, class_order):
            # The variables are the features, and then their local means.
            _check_moments(class_name, means[index], covariances[index], 2 * n_features)
        interior_model = GaussianModel(
            np.array(means, float)[class_order], np.array(covariances, float)[class_order]
        )
        scale_models.append(LocalMeanModel(interior_model, temperature))
    if len(scale_models) != len(SCALE_DILATIONS):
        raise ValueError(f"the neighbourhood does not have {len(SCALE_DILATIONS)} scales")
    return NeighbourhoodFeatures(projection, scale_models)


def _sanitize_text(value: object) -> str:
    """Return `value` as text, with U+FFFD in place of each NUL character and lone surrogate."""
    return re.sub("[\x00\ud800-\udfff]", "\ufffd", str(value))


def _check_moments(
    class_name: str,
    mean_values: Sequence[float],
    covariance_rows: Sequence[Sequence[float]],
    n_bands: int,
) -> None:
    """Raise `ValueError` unless the mean (n_bands,) and covariance (n_bands, n_bands) are valid."""
    subject = f'the covariance of class "{class_name}"'
    if len(mean_values) != n_bands or [len(row) for row in covariance_rows] != [n_bands] * n_bands:
        raise ValueError(
            f'the mean or covariance of class "{class_name}" does not have {n_bands} bands'
        )
    mean, covariance = np.array(mean_values, float), np.array(covariance_rows, float)
    is_mean_in_range = (abs(mean) < _MAX_ABSOLUTE_VALUE).all()
    is_covariance_in_range = (abs(covariance) < _MAX_ABSOLUTE_VALUE**2).all()
    if mean.ndim != 1 or not (is_mean_in_range and is_covariance_in_range):
        raise ValueError(f'class "{class_name}" has a value that is not a usable number')
    if not covariance.any():
        raise ValueError(
            f"{subject} is all zeros, as when a tool has rounded small reflectance values to six "
            "decimals"
        )
    standard_deviations = np.sqrt(abs(np.diag(covariance)))
    max_asymmetries = _MAX_ASYMMETRY * np.outer(standard_deviations, standard_deviations)
    if (abs(covariance - covariance.T) > max_asymmetries).any():
        raise ValueError(f"{subject} is not symmetric")
    if not is_invertible(covariance) or standard_deviations.min() < _MIN_STANDARD_DEVIATION:
        raise ValueError(f"{subject} is singular or not positive definite")
