import re
from pathlib import Path

import numpy as np
import pytest

from support import PROJECT_ROOT, reference_classifier
from support.gdal_io import read_raster

import maxlik
from maxlik import MaxlikError
from maxlik.ml_plugin.common.errors import LimitError, ParameterError, SignatureFileError
from maxlik.ml_plugin.common.options import Covariance
from maxlik.ml_plugin.core.classification.priors import parse_priors
from maxlik.ml_plugin.core.legend.legend import build_map_classes
from maxlik.ml_plugin.io.signatures.priors_file import read_priors_file

STORED_DIRECTORY = PROJECT_ROOT / "tests" / "stored"
GAUSSIAN_PATH = STORED_DIRECTORY / "version1_gaussian.json"
MODEL_NAMES = ["gaussian", "mixture", "student", "gamma", "fisher"]
CLASSES = build_map_classes([1, 2, 7], ["water", "old forest", "bare"])
EXAMPLE_TEXTS = {
    "grass": "2\n#\nred nir\n1\n#low\n9\n5\n1 2\n4\n1 9\n0 0.5 1\n#high\n12\n300\n7 8\n1\n0 1\n",
    "saga": (
        '<?xml version="1.0"?><supervised_classifier><features><count>2</count></features><classes>'
        "<class><id>a b</id><mean> 1 2</mean><cov>\n1: 4 1\n2: 1 9\n</cov></class>"
        "</classes></supervised_classifier>"
    ),
    "priors": "class;prior\n1;0,3\n2;0,5\n",
}
FUZZ_TOKENS = [
    b"",
    b"nan",
    b"-1",
    b"0",
    b"1e999",
    b"9" * 30,
    b"null",
    b"[]",
    b"{}",
    b'"x"',
    b"\xff",
    b"\n",
    b"#",
]


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_json_round_trip_is_lossless_and_training_is_deterministic(scene, model_name):
    inputs, options = (scene.image, scene.rois, "code"), {"model": model_name, "bands": "1,3-5"}
    trained = maxlik.train(*inputs, "a.json", **options)
    maxlik.train(*inputs, "b.json", **options, threads=1)
    loaded = maxlik.load_signatures("a.json")
    maxlik.save_signatures(loaded, "c.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes() == Path("c.json").read_bytes()
    pixels = scene.pixels[:, 0].T
    np.testing.assert_allclose(
        loaded.log_likelihoods(pixels), trained.log_likelihoods(pixels), rtol=1e-12
    )


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_format_version_1_round_trips_unchanged(model_name):
    path = STORED_DIRECTORY / f"version1_{model_name}.json"
    signatures = maxlik.load_signatures(path)
    assert signatures.model.model_name == model_name
    assert signatures.class_names == ["dark", "light"]
    assert signatures.used_band_indices == (0, 2)
    assert signatures.predict([[10, 0, 20], [100, 0, 200]]).tolist() == [1, 2]
    maxlik.save_signatures(signatures, "copy.json")
    assert Path("copy.json").read_text() == path.read_text()


def test_format_version_2_round_trips_unchanged():
    path = STORED_DIRECTORY / "version2_units.json"
    signatures = maxlik.load_signatures(path)
    assert signatures.used_band_units == ["surface reflectance", ""]
    assert not signatures.is_format_v1
    maxlik.save_signatures(signatures, "copy.json")
    assert Path("copy.json").read_text() == path.read_text()


def test_load_signatures_asks_for_an_update_for_a_newer_format_version(scene):
    text = scene.signatures.read_text().replace('"version": 2', '"version": 9')
    Path("newer.json").write_text(text)
    with pytest.raises(SignatureFileError, match="Update the plugin"):
        maxlik.load_signatures("newer.json")


@pytest.mark.parametrize(
    "file_name", ["grass821_v1.sig", "imitation_desktop.gsg", "imitation_pro.gsg", "saga850.xml"]
)
def test_imported_signatures_give_the_same_partition_as_trained_ones(
    real_data_directory, file_name
):
    directory = real_data_directory / "signatures"
    image = [directory / "img.tif"]
    maxlik.train(
        image, directory / "roi.shp", "id", "trained.json", covariance=Covariance.PER_CLASS
    )
    maxlik.classify(image, "trained.json", "trained.tif")
    maxlik.classify(image, directory / file_name, "imported.tif")
    trained_codes = read_raster("trained.tif").ravel()
    imported_codes = read_raster("imported.tif").ravel()
    code_pairs = set(zip(trained_codes, imported_codes))
    assert len(code_pairs) == len(set(trained_codes)) == len(set(imported_codes)) >= 3
    np.testing.assert_allclose(
        maxlik.load_signatures(directory / file_name).model.covariances,
        reference_classifier.read_signature_arrays("trained.json")[2],
        atol=1e-4,
    )


def read_valid_content(format_name):
    """Return the bytes of a valid file of `format_name`, which can also be a model name."""
    if format_name in EXAMPLE_TEXTS:
        return EXAMPLE_TEXTS[format_name].encode()
    if format_name == "gsg":
        maxlik.save_signatures(maxlik.load_signatures(GAUSSIAN_PATH), "valid.gsg")
        return Path("valid.gsg").read_text().encode()
    return (STORED_DIRECTORY / f"version1_{format_name}.json").read_text().encode()


def generate_mutations(content, rng):
    """Return copies of `content`: truncated, or with a byte, a line or a token changed."""
    tokens = list(re.finditer(rb"[\w.+-]+|\[[^\[\]]*\]", content))
    lines = content.splitlines(keepends=True)
    offset = rng.integers(len(content))
    token = tokens[rng.integers(len(tokens))]
    line_index = rng.integers(len(lines))
    return [
        content[:offset],
        content[:offset] + bytes([rng.integers(256)]) + content[offset + 1 :],
        b"".join(lines[:line_index] + lines[line_index + 1 :]),
        b"".join(lines[: line_index + 1] + lines[line_index:]),
        *(
            content[: token.start()] + FUZZ_TOKENS[index] + content[token.end() :]
            for index in rng.choice(len(FUZZ_TOKENS), 4)
        ),
    ]


@pytest.mark.parametrize("format_name", [*MODEL_NAMES, "gsg", "grass", "saga", "priors"])
def test_a_corrupted_file_is_either_usable_or_raises_maxlik_error(format_name):
    content = read_valid_content(format_name)
    rng, error_count = np.random.default_rng(len(format_name)), 0
    mutations = (mutation for _ in range(60) for mutation in generate_mutations(content, rng))
    for mutation in mutations:
        Path("file").write_bytes(mutation)
        try:
            if format_name == "priors":
                probabilities = parse_priors(CLASSES, read_priors_file("file", CLASSES))
            else:
                signatures = maxlik.load_signatures("file")
                probabilities = signatures.posteriors(np.full((1, len(signatures.band_names)), 5.0))
        except MaxlikError:
            error_count += 1
        else:
            assert probabilities.sum() == pytest.approx(1)
    assert error_count > 150


def test_load_signatures_rejects_a_file_above_the_size_limit():
    with open("huge.json", "wb") as file:
        file.truncate(2**30)
    with pytest.raises(LimitError, match="huge.json.*512 MB"):
        maxlik.load_signatures("huge.json")


def test_load_signatures_checks_the_band_limit_before_parsing_classes():
    Path("huge.gsg").write_text("/* 5000\n1 3 5000 5000\n")
    with pytest.raises(LimitError, match="5,000 bands"):
        maxlik.load_signatures("huge.gsg")


def test_signatures_fit_checks_the_class_limit():
    with pytest.raises(LimitError, match="1,001 classes"):
        maxlik.Signatures.fit(np.zeros((1001, 2)), np.arange(1001))


def test_load_signatures_returns_a_signatures_object_unchanged():
    signatures = maxlik.load_signatures(GAUSSIAN_PATH)
    assert maxlik.load_signatures(signatures) is signatures


@pytest.mark.parametrize("path", [None, 1.5, b"signatures.json", ["signatures.json"]])
def test_load_signatures_rejects_a_path_of_the_wrong_type(path):
    with pytest.raises(ParameterError, match=type(path).__name__):
        maxlik.load_signatures(path)


@pytest.mark.parametrize("path", [None, 1.5, b"signatures.json", ""])
def test_save_signatures_rejects_an_invalid_path(path):
    with pytest.raises(ParameterError, match="`path`"):
        maxlik.save_signatures(maxlik.load_signatures(GAUSSIAN_PATH), path)


def test_save_signatures_rejects_swapped_arguments():
    with pytest.raises(ParameterError, match="`signatures`.*str"):
        maxlik.save_signatures("signatures.json", maxlik.load_signatures(GAUSSIAN_PATH))
