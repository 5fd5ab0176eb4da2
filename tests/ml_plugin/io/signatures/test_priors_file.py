from pathlib import Path

import numpy as np
import pytest

from maxlik.ml_plugin.common.errors import ClassError, ParameterError, ReadError
from maxlik.ml_plugin.core.classification.priors import parse_priors
from maxlik.ml_plugin.core.legend.legend import build_map_classes
from maxlik.ml_plugin.io.signatures.priors_file import read_priors_file

CLASSES = build_map_classes([1, 2, 7], ["water", "old forest", "bare"])


@pytest.mark.parametrize(
    "text",
    [
        "1 .3\n2 .5",
        "\ufeff1 0.3\r\n\r\n2 0.5\r\n\r\n",
        "id\tprobability\n1\t0.3\n2\t0.5\n",
        "1,0.3\n2,0.5\n,\n",
        "Priors for 2024\nclass;prior\n1;0,3\n2;0,5\n;;\n",
        'sep=,\n"1","0,3"\n"2","0,5"\n',
        ",code,name,prior,note\n,1,water,0.3,checked\n,2,old forest,0.5,\n,Total,,0.8,\n",
        "1 0,3\n2 5e-1\n",
        "WATER, 30%\nOld forest, 50 %\n",
        "# a comment\n1.0  0.3\nold forest 0.5\n",
    ],
)
def test_read_priors_file_accepts_common_delimiters_and_headers(text):
    Path("priors.txt").write_bytes(text.encode())
    np.testing.assert_allclose(
        parse_priors(CLASSES, read_priors_file("priors.txt", CLASSES)), [0.3, 0.5, 0.2]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_read_priors_file_decodes_windows_encodings(encoding):
    classes = build_map_classes([1, 2, 3], ["Forêt", "Forèt", "Cœur de ville"])
    text = "Classe\tProbabilité\r\nforêt\t0,3\r\nCœur de ville\t0,5\r\n"
    Path("priors.txt").write_bytes(text.encode(encoding))
    np.testing.assert_allclose(
        parse_priors(classes, read_priors_file("priors.txt", classes)), [0.3, 0.2, 0.5]
    )


@pytest.mark.parametrize(
    ("text", "error_type", "message_pattern"),
    [
        ("1 0.3\n9 0.2", ClassError, '"9"'),
        ("watr 0.3\n2 0.2", ClassError, '"watr"'),
        ("watr 30\n2 0.2", ClassError, '"watr"'),
        ("1 0.8\n2 0.4", ParameterError, "add up to 1.2"),
        ("1 0.3\n1 0.2", ParameterError, '"1" is given twice'),
        ("1 -0.3", ParameterError, '"-0.3".*from 0 to 1'),
        ("1 O.3\n2 0.1", ReadError, "Line 1"),
        ("1,0,3", ReadError, "Line 1"),
        ("salt &amp; sand,0.3\n2,0.1", ReadError, "Line 1"),
        ("<b>water</b>;0.3\n2;0.1", ClassError, "<b>water</b>"),
        ("1 0.3\n2", ReadError, "Line 2"),
        ("", ReadError, "priors.txt.*no line"),
    ],
)
def test_an_invalid_priors_file_raises_with_the_cause(text, error_type, message_pattern):
    Path("priors.txt").write_text(text)
    with pytest.raises(error_type, match=message_pattern):
        parse_priors(CLASSES, read_priors_file("priors.txt", CLASSES))
