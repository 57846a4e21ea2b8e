"""The strategies' published figures, through the real command. Here because it is slow."""

import runpy
from functools import cache

import pytest

from support.builders import ROOT, SHARED, needs_shared


@cache
def scores(trace):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "strategies.py"))
    rules = "default", "risk: high", "burstable", "KRR"
    return benchmark["scores"](SHARED / "usage" / f"{trace}.csv.gz", rules)


@needs_shared
@pytest.mark.parametrize(
    ("trace", "rule", "most_memory", "most_kills"),
    [
        ("bitbrains", "default", 0.93, 0.3),
        ("google", "default", 0.93, 0.3),
        ("bitbrains", "risk: high", 0.78, 0.4),
        ("google", "risk: high", 0.89, 0.4),
        ("bitbrains", "burstable", 0.91, 0.3),
        ("google", "burstable", 0.91, 0.3),
    ],
)
def test_it_reserves_less_than_krr_and_is_killed_less(trace, rule, most_memory, most_kills):
    own, krr = scores(trace)[rule], scores(trace)["KRR"]
    assert own["Memory ÷ KRR's"] <= most_memory
    assert own["Killed"] <= most_kills * krr["Killed"]
    assert own["Killed by size"] < 0.75 * krr["Killed by size"]


@needs_shared
@pytest.mark.parametrize(
    ("trace", "krr_memory", "cpu", "above"),
    [("bitbrains", 0.975, 0.979, 0.1057), ("google", 1.107, 1.024, 0.0048)],
)
def test_the_baseline_and_the_cpu_advice_are_as_published(trace, krr_memory, cpu, above):
    default, krr = scores(trace)["default"], scores(trace)["KRR"]
    assert round(krr["Memory reserved"], 3) == krr_memory
    assert round(default["CPU reserved"], 3) <= cpu
    assert round(default["CPU above request"], 4) <= above
