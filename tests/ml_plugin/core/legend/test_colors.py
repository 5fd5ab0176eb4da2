import pytest

from maxlik.ml_plugin.core.legend.colors import parse_color
from maxlik.ml_plugin.core.legend.legend import build_map_classes


@pytest.mark.parametrize(
    "text", ["#ff8800", "#F80", "255,136,0", "255,136,0,255", "rgb(255, 136, 0)"]
)
def test_parse_color_accepts_hexadecimal_and_decimal_notation(text):
    assert parse_color(text) == "#ff8800"


def test_default_colors_are_distinct_and_match_the_class_names():
    classes = build_map_classes(range(100), ["Open water", "forest", *map(str, range(98))])
    assert [map_class.color for map_class in classes[:2]] == ["#4477aa", "#117733"]
    assert len({map_class.color for map_class in classes}) == 100
