from pathlib import Path

import pytest

import maxlik

# The placeholders take the optional lines with the class codes.
CLASSES_TEMPLATE = "#low\n9\n{}1 2\n4\n1 9\n0 0.5 1\n#high\n12\n{}7 8\n1\n0 1\n"


@pytest.mark.parametrize(
    ("header", "code_lines", "expected_codes"),
    [
        ("#title\n", ("", ""), [1, 2]),
        ("1\n#title\nred nir\n", ("", ""), [1, 2]),
        ("2\n#\nred nir\n0\n", ("", ""), [1, 2]),
        ("2\n#\nred nir\n1\n", ("5\n", "300\n"), [5, 300]),
    ],
)
def test_load_signatures_reads_every_grass_format_version(header, code_lines, expected_codes):
    Path("sig").write_text(header + CLASSES_TEMPLATE.format(*code_lines))
    signatures = maxlik.load_signatures("sig")
    assert signatures.classes[0] == (expected_codes[0], "low", "#0080ff")
    assert signatures.codes.tolist() == expected_codes
    assert signatures.pixel_counts.tolist() == [9, 12]
    assert signatures.model.covariances[0].tolist() == [[4, 1], [1, 9]]
