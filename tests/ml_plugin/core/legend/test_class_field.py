import pytest

from maxlik.ml_plugin.common.errors import ClassError
from maxlik.ml_plugin.core.legend.class_field import assign_classes


def list_codes_and_names(assignment):
    return [(map_class.code, map_class.name) for map_class in assignment.classes]


def test_assign_classes_numbers_names_alphabetically_in_their_most_frequent_spelling():
    assignment = assign_classes(["water", "Forest", "Water ", None, "Water"])
    assert list_codes_and_names(assignment) == [(1, "Forest"), (2, "Water")]
    assert assignment.labels.tolist() == [1, 0, 1, -1, 1]


def test_assign_classes_keeps_integer_codes_and_selects_the_most_frequent_name():
    assignment = assign_classes(
        [10, "3", 10.0, 10], ["Sand", "", "rock", "Rock"], ["#f80", "", "", ""]
    )
    assert list_codes_and_names(assignment) == [(3, "3"), (10, "rock")]
    assert (assignment.classes[1].color, assignment.misnamed_indices) == ("#ff8800", [0])


@pytest.mark.parametrize(
    ("values", "expected_text"), [([None, ""], "FIELD"), ([1, 2.5], "2.5"), ([2**31], "2147483648")]
)
def test_assign_classes_rejects_a_field_without_valid_classes(values, expected_text):
    with pytest.raises(ClassError, match=expected_text):
        assign_classes(values)
