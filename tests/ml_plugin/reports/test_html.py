"""Escaping, number formats and size limits of the shared HTML components."""

import numpy as np
import pytest

from maxlik.ml_plugin.reports.html import (
    SafeHtml,
    format_percent,
    format_quantity,
    render_tag,
    render_truncation_notice,
)


def test_render_tag_escapes_text_and_attributes_but_not_safe_html():
    markup = render_tag("p", "a < b", SafeHtml("<br>"), title='"c"')
    assert markup == '<p title="&quot;c&quot;">a &lt; b<br></p>'


def test_render_tag_converts_keywords_rounds_floats_and_omits_empty_attributes():
    markup = render_tag("img", class_="map", stroke_width=1 / 3, alt="")
    assert markup == '<img class="map" stroke-width="0.33333">'


@pytest.mark.parametrize(
    ("value", "expected"),
    [(1250.4, "1,250"), (12.0, "12"), (-12.54, "-12.5"), (0.0126, "0.013"), (np.nan, "–")],
)
def test_format_quantity_adapts_decimals_to_the_magnitude(value, expected):
    assert format_quantity(value) == expected


@pytest.mark.parametrize(("fraction", "expected"), [(0.125, "12.5 %"), (None, "–"), (np.nan, "–")])
def test_format_percent_shows_missing_values_as_a_dash(fraction, expected):
    assert format_percent(fraction) == expected


def test_truncation_notice_is_empty_unless_classes_are_omitted():
    assert render_truncation_notice(0) == render_truncation_notice(-3) == ""
    assert "1,200" in render_truncation_notice(1200)
