"""Which findings of two plans are the same one."""

import podsize
from podsize._engine.comparing.plans import compare
from podsize._engine.planning import analyse

from support.builders import container, deployment, limit_range

BOUNDS = limit_range(min={"cpu": "100m"}, max={"cpu": 1})


def new_and_fixed(*sides):
    plans = (
        analyse([podsize.Document(data) for data in (deployment(*containers), BOUNDS)])
        for containers in sides
    )
    comparison = compare(*plans, None)
    return len(comparison.new_findings), len(comparison.fixed_findings)


def limited(name, cpu):
    return container(name, {"cpu": "100m"}, {"cpu": cpu})


def test_a_finding_stays_the_same_when_its_container_moves_and_its_figures_change():
    old, new = [limited("a", 2), limited("b", 1)], [limited("b", 1), limited("a", 3)]
    assert new_and_fixed(old, new) == (0, 0)


def test_the_same_fault_in_a_container_whose_name_differs_by_a_figure_is_new():
    assert new_and_fixed([limited("1", 2)], [limited("2", 2)]) == (1, 1)


def test_another_rule_broken_on_the_same_field_is_new():
    too_large, too_small = (container("a", {"cpu": cpu}, {"cpu": cpu}) for cpu in (2, "50m"))
    assert new_and_fixed([too_large], [too_small]) == (2, 2)
