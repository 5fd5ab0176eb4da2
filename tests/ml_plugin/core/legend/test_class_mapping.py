import pytest

from maxlik.ml_plugin.common.errors import ClassError
from maxlik.ml_plugin.common.feedback import Feedback
from maxlik.ml_plugin.core.legend.class_mapping import match_classes
from maxlik.ml_plugin.core.legend.legend import MapClass


def build_mapping(before_names, after_names, by_name=True):
    before, after = (
        [MapClass(code, name, "#000000") for code, name in names.items()]
        for names in (before_names, after_names)
    )
    return match_classes(before, after, by_name, Feedback())


def test_match_classes_prefers_names_to_codes_unless_disabled():
    before, after = {1: "Forest", 2: "Water", 3: "Ice"}, {1: "water", 2: "forest"}
    assert build_mapping(before, after).same_class_indices.tolist() == [1, 0, -1]
    assert build_mapping(before, after, by_name=False).same_class_indices.tolist() == [0, 1, -1]


def test_match_classes_treats_duplicate_names_as_one_class():
    names = {1: "Crop", 2: "Crop", 3: "Water"}
    expected_mask = [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert build_mapping(names, names).same_class_mask.tolist() == expected_mask


def test_match_classes_rejects_dates_without_a_common_class():
    with pytest.raises(ClassError, match=r"BEFORE.* 1, 2.*AFTER.* 10, 20"):
        build_mapping({1: "1", 2: "2"}, {10: "10", 20: "20"})
