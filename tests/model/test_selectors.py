"""The indexes find what a search through everything finds, and look at little else."""

from hypothesis import given
from hypothesis import strategies as st

from podsize._model.objects import selectors
from podsize._model.objects.selectors import (
    LABEL_OPERATORS,
    LabelIndex,
    Requirement,
    SelectorIndex,
    equal_to,
    matches,
)

WORDS = st.sampled_from("abc")
LABELS = st.dictionaries(WORDS, WORDS)
VALUES = st.lists(WORDS, min_size=1, max_size=3).map(tuple)
RULES = st.builds(Requirement, WORDS, st.sampled_from(LABEL_OPERATORS), VALUES)
SELECTORS = st.lists(RULES, max_size=3).map(tuple)


@given(st.lists(st.tuples(WORDS, LABELS)), st.none() | st.frozensets(WORDS), SELECTORS)
def test_a_label_index_finds_what_matches(pods, namespaces, selector):
    index = LabelIndex((*pod, number) for number, pod in enumerate(pods))
    assert sorted(index.find(namespaces, selector)) == [
        number
        for number, (namespace, labels) in enumerate(pods)
        if (namespaces is None or namespace in namespaces) and matches(selector, labels)
    ]


@given(st.lists(st.tuples(WORDS, SELECTORS)), WORDS, LABELS)
def test_a_selector_index_finds_what_matches_in_order(budgets, namespace, labels):
    index = SelectorIndex((*budget, number) for number, budget in enumerate(budgets))
    assert index.find(namespace, labels) == [
        number
        for number, (place, selector) in enumerate(budgets)
        if place == namespace and matches(selector, labels)
    ]


def test_a_label_that_all_share_does_not_widen_a_search(monkeypatch):
    every = [{"instance": "shop", "name": str(number)} for number in range(50)]
    by_labels = LabelIndex(("a", labels, labels["name"]) for labels in every)
    by_selector = SelectorIndex(("a", equal_to(labels), labels["name"]) for labels in every)
    tried = []
    monkeypatch.setattr(selectors, "matches", lambda *pair: tried.append(pair) or matches(*pair))
    assert list(by_labels.find(["a"], equal_to(every[7]))) == ["7"]
    assert by_selector.find("a", every[7]) == ["7"]
    assert len(tried) == 2
