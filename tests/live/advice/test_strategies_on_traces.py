"""The strategies' published figures, through the real command. Here because it is slow."""

import runpy

import pytest

from support.builders import ROOT, SHARED, needs_shared


@needs_shared
@pytest.mark.parametrize(
    ("trace", "others_reserve", "most_memory", "most_overruns"),
    [("bitbrains", (0.975, 0.818), 1.04, 0.8), ("google", (1.107, 1.039), 1.07, 1)],
)
def test_the_default_beats_the_others(trace, others_reserve, most_memory, most_overruns):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "strategies.py"))
    default, krr, vpa = benchmark["scores"](SHARED / "usage" / f"{trace}.csv.gz").values()
    assert tuple(round(each["Memory reserved"], 3) for each in (krr, vpa)) == others_reserve
    assert default["Series overrun"] <= krr["Series overrun"] * most_overruns
    assert default["By size"] <= krr["By size"]
    assert default["Memory reserved"] <= krr["Memory reserved"] * most_memory
    assert default["CPU reserved"] <= vpa["CPU reserved"]
    assert default["Demand above request"] <= krr["Demand above request"]
