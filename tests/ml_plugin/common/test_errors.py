import pytest

import maxlik
from maxlik.ml_plugin.common.errors import redact_secrets


@pytest.mark.parametrize(
    ("source", "expected_text"),
    [
        ("/vsicurl/https://ann:p@ss/w rd@host/a.tif", "/vsicurl/https://host/a.tif"),
        ("https://token@host:8080/a.tif", "https://host:8080/a.tif"),
        ('"https://host/a.tif?sv=1&sig=a%2Fb" fails', '"https://host/a.tif" fails'),
        (
            "/vsis3/b/a.tif|credential:AWS_SECRET_ACCESS_KEY=a/b|option:A=B",
            "/vsis3/b/a.tif|option:A=B",
        ),
        ("PG:dbname=x password='a \\' b' table=t", "PG:dbname=x  table=t"),
        (
            r"C:\scenes\me@work\a.tif. Is it right? Yes=1",
            r"C:\scenes\me@work\a.tif. Is it right? Yes=1",
        ),
    ],
)
def test_secrets_are_redacted_from_sources_and_error_messages(source, expected_text):
    assert redact_secrets(source) == str(maxlik.MaxlikError(source)) == expected_text
