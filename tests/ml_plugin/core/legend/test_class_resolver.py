import pytest

from maxlik.ml_plugin.common.errors import ClassError
from maxlik.ml_plugin.core.legend.class_resolver import ClassResolver
from maxlik.ml_plugin.core.legend.legend import Legend, build_map_classes, import_transitions


def build_resolver(*names):
    return ClassResolver(import_transitions(Legend(build_map_classes(range(len(names)), names))))


@pytest.mark.parametrize("text", ["Conifer > broadleaf", "conifer>Broadleaf"])
def test_resolver_prefers_a_class_name_to_a_transition(text):
    resolver = build_resolver("Conifer > broadleaf", "Grass", "Water")
    assert len(resolver.resolve_name(text)) == 1


def test_resolver_parses_an_unknown_name_unless_it_is_a_comparison():
    resolver = build_resolver("No change", "Change")
    assert resolver.resolve_name("Forest -> Built") == ("forest", "built")
    assert len(resolver.resolve_name("Tree cover >40%")) == 1


def test_resolver_rejects_a_spelling_of_several_transitions():
    resolver = build_resolver("A > B → C", "A → B > C")
    assert resolver.resolve_name("A > B → C") != resolver.resolve_name("A → B > C")
    with pytest.raises(ClassError, match="A > B > C"):
        resolver.resolve_name("A > B > C")
