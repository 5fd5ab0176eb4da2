import json

import numpy as np
import pytest

from maxlik.ml_plugin.core.legend.grouping import merge_legend
from maxlik.ml_plugin.core.legend.legend import (
    Legend,
    build_map_classes,
    import_transitions,
    select_code_storage,
)
from maxlik.ml_plugin.core.legend.transitions import DateClass, Transition

FOREST, BUILT = DateClass(1, "Forest"), DateClass(2, "Built")
CHANGE_ROWS = [
    {"code": 1001, "name": "Forest (unchanged)", "from": 1, "to": 1},
    {"code": 1002, "name": "Forest → Built", "from": 1, "to": 2},
    {"code": 2002, "name": "Built (unchanged)", "from": 2, "to": 2},
]


def format_legend_json(rows):
    classes = [{**row, "color": "#000000"} for row in rows]
    return json.dumps({"version": 1, "classes": classes, "unclassified": None})


def import_names(names):
    legend = import_transitions(Legend(build_map_classes(range(len(names)), names)))
    return [
        (from_class.name, to_class.name) for from_class, to_class in legend.transitions.values()
    ]


@pytest.mark.parametrize("transitions", [{}, {1002: Transition(FOREST, BUILT)}])
def test_legend_round_trips_through_json(transitions):
    legend = Legend(build_map_classes([1002, 7], ["Forest → Built", "Cloud"]), 0, transitions)
    assert Legend.from_json(legend.to_json()) == legend


def test_legend_stores_a_group_as_member_names_and_codes():
    legend, _ = merge_legend(Legend.from_json(format_legend_json(CHANGE_ROWS)), {"Loss": "1 > *"})
    group_row = {"code": 1002, "name": "Loss", "members": ["Forest → Built", "1002"]}
    expected_json = format_legend_json([CHANGE_ROWS[0], group_row, CHANGE_ROWS[2]])
    assert json.loads(legend.to_json()) == json.loads(expected_json)
    assert legend.get_transitions(1002) == [Transition(FOREST, BUILT)]
    assert Legend.from_json(expected_json) == legend


def test_stored_groups_keep_their_transitions_through_repeated_merges():
    legend = Legend.from_json(format_legend_json(CHANGE_ROWS))
    for groups in ({"A": 1001, "B": 1002, "C": 2002}, {"D": "A; C", "E": "B"}):
        legend = Legend.from_json(merge_legend(legend, groups)[0].to_json())
    assert [legend.is_change_class(code) for code in (1001, 1002)] == [False, True]
    assert [pair.match_key for pair in legend.get_transitions(1002)] == [("forest", "built")]


def test_stored_class_names_may_contain_the_display_arrow():
    rows = [
        {"code": 1002, "name": "Shrub → forest → Built", "from": 1, "to": 2},
        {"code": 2002, "name": "Built (unchanged)", "from": 2, "to": 2},
    ]
    transition = Legend.from_json(format_legend_json(rows)).transitions[1002]
    assert transition == Transition(DateClass(1, "Shrub → forest"), BUILT)


def test_missing_transitions_use_the_code_factor_of_the_stored_class_codes():
    rows = [
        {"code": 10_001, "name": "Forest (unchanged)", "from": 1, "to": 1},
        {"code": 12_000, "name": "Forest → Built", "from": 1, "to": 2000},
    ]
    missing_classes = Legend.from_json(format_legend_json(rows)).list_missing_transitions()
    assert [map_class[:2] for map_class in missing_classes] == [
        (20_000_001, "Built → Forest"),
        (20_002_000, "Built (unchanged)"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["Tree cover >40%"],
        ["Tree cover >40%", "Tree cover > 10%", "Slope >= 30", "Water"],
        ["Conifer > broadleaf", "Grass", "Water"],
        ["Shrub → forest", "Grass", "Water"],
    ],
)
def test_import_finds_no_transition_in_a_class_legend(names):
    assert import_names(names) == []


@pytest.mark.parametrize(
    ("names", "expected_pairs"),
    [
        (["No change", "Forest > Built"], [("Forest", "Built")]),
        (["Forest", "Built", "Water", "Forest -> Built"], [("Forest", "Built")]),
        (["1 > 2", "2 > 1"], [("1", "2"), ("2", "1")]),
        (["10 Wood > 20 Town", "20 Town > Sea"], [("10 Wood", "20 Town"), ("20 Town", "Sea")]),
        (
            ["Cover >40% > Built", "Built > Cover >40%", "Slope >30"],
            [("Cover >40%", "Built"), ("Built", "Cover >40%")],
        ),
    ],
)
def test_import_parses_the_names_of_a_from_to_legend(names, expected_pairs):
    assert import_names(names) == expected_pairs


@pytest.mark.parametrize(
    ("codes", "expected_dtype"),
    [
        ([1, 2], "u1"),
        ([0, 255], "u1"),
        (range(255), "u2"),
        ([300], "u2"),
        ([70_000], "u4"),
        ([-1, 4], "i2"),
    ],
)
def test_code_storage_is_the_smallest_type_with_two_unused_values(codes, expected_dtype):
    dtype, unclassified_code, nodata = select_code_storage(codes)
    assert dtype == np.dtype(expected_dtype)
    assert len({*codes, unclassified_code, nodata}) == len(codes) + 2
