"""The strategies' published figures, through the real command. Here because it is slow."""

import runpy
from functools import cache

import pytest

from support.builders import ROOT, SHARED, needs_shared


@cache
def scores(trace):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "strategies.py"))
    return benchmark["scores"](SHARED / "usage" / f"{trace}.csv.gz")


@needs_shared
@pytest.mark.parametrize(
    ("trace", "others_reserve", "most_memory", "most_overruns"),
    [("bitbrains", (0.975, 0.818), 1.029, 0.8), ("google", (1.107, 1.039), 1.206, 1)],
)
def test_the_default_beats_the_others(trace, others_reserve, most_memory, most_overruns):
    default, krr, vpa, _ = scores(trace).values()
    assert tuple(round(each["Memory reserved"], 3) for each in (krr, vpa)) == others_reserve
    assert default["Series overrun"] <= krr["Series overrun"] * most_overruns
    assert default["By size"] <= krr["By size"]
    assert default["Memory reserved"] <= most_memory
    assert default["CPU reserved"] <= vpa["CPU reserved"]
    assert default["Demand above request"] <= krr["Demand above request"]


@needs_shared
@pytest.mark.parametrize(("trace", "most_kills"), [("bitbrains", 0.5), ("google", 1)])
def test_burstable_reserves_less_and_is_killed_less(trace, most_kills):
    burstable, krr = (scores(trace)[name] for name in ("burstable", "krr"))
    assert burstable["Memory reserved"] <= 0.91 * krr["Memory reserved"]
    assert burstable["Limits reserved"] <= 2.5
    for figure in ("Killed, 64Gi", "By size, 64Gi", "Killed, 32Gi", "By size, 32Gi"):
        assert burstable[figure] <= most_kills * krr[figure]
