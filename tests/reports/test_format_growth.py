"""Each format's work grows in step with the plan. Calls are counted, as load changes no count."""

import cProfile
import pstats
import runpy

import pytest

from podsize._engine.comparing.plans import compare

from support.builders import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/formats.py"))


def calls_by_format(count, shape):
    old, new = (BENCHMARK["planned"](count, shape, cpu) for cpu in (100, 300))
    diffs = [compare(*sides, None) for sides in zip(old, new, strict=True)]
    calls = {}
    for name, work in BENCHMARK["formats"](new, diffs).items():
        if "html" not in name:  # Compiling the templates would drown the rest.
            work()
            (profile := cProfile.Profile()).runcall(work)
            calls[name] = pstats.Stats(profile).total_calls
    return calls


@pytest.mark.parametrize("shape", BENCHMARK["SHAPES"])
def test_five_times_the_workloads_take_five_times_the_calls(shape):
    small, large = (calls_by_format(count, BENCHMARK["SHAPES"][shape]) for count in (60, 300))
    assert {name for name in large if large[name] > 5.5 * small[name]} == set()
