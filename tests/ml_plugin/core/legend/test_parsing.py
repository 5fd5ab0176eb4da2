import pytest

from maxlik.ml_plugin.core.legend.parsing import build_match_key


@pytest.mark.parametrize(
    "names",
    [("Built-up", "built_up", "BUILT UP", "Built–up"), ("For\u00eat", "fore\u0302t")],
)
def test_match_key_is_equal_for_spellings_of_one_name(names):
    assert len(set(map(build_match_key, names))) == 1


@pytest.mark.parametrize("names", [("1-10", "11-0"), ("-1", "1"), ("Forest 1", "Forest 2")])
def test_match_key_differs_for_different_names(names):
    assert len(set(map(build_match_key, names))) == 2
