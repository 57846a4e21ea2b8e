"""Work grows in step with the input. These tests count calls, which no machine's load changes."""

import cProfile
import importlib
import pstats

import pytest

from podsize._cli.main import run

from support.builders import ROOT

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    CASES = importlib.import_module("growth").CASES


def calls(case, folder, monkeypatch):
    case.write(folder)
    monkeypatch.chdir(folder)
    profile = cProfile.Profile()
    assert profile.runcall(run, case.arguments) == 0
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("name", CASES)
def test_a_further_object_costs_no_more_than_an_earlier_one(name, tmp_path, monkeypatch):
    # The first run imports modules and fills caches. All sizes are too large for one screen.
    _, small, middle, large = (
        calls(CASES[name](size), tmp_path / str(index), monkeypatch)
        for index, size in enumerate((60, 60, 100, 140))
    )
    assert 0 < large - middle <= 1.02 * (middle - small)
