from collections import Counter
from pathlib import Path

import pytest

from podsize._reports import annotations

from support.builders import container, deployment, write_yaml


def refused(count):
    app = container(requests={"cpu": "2"}, limits={"cpu": "1"})
    return [deployment(app, name=f"web-{number}") for number in range(count)]


def levels(out):
    return Counter(line.split()[0] for line in out.splitlines())


def test_annotations_past_the_limit_are_counted_in_a_notice(cli):
    write_yaml(Path("web.yaml"), *refused(12))
    result = cli("plan", "web.yaml", "-o", "github")
    assert (result.status, levels(result.out)["::error"]) == (1, 10)
    assert result.out.startswith("::notice title=podsize::GitHub has no room here for ")
    assert "2 errors" in result.out.splitlines()[0]
    assert max(levels(result.out).values()) == 10


def test_as_many_as_github_keeps_need_no_notice(cli):
    write_yaml(Path("web.yaml"), *refused(10))
    assert "no room" not in cli("plan", "web.yaml", "-o", "github").out


def test_sarif_keeps_the_worst_results_and_counts_the_rest(cli, monkeypatch):
    monkeypatch.setattr(annotations, "_MOST_RESULTS", 3)
    write_yaml(Path("web.yaml"), *refused(5))
    (run,) = cli("plan", "web.yaml", "-o", "sarif").json["runs"]
    assert [result["level"] for result in run["results"]] == ["error"] * 3
    assert "2 errors" in str(run["invocations"])


@pytest.mark.parametrize(("folder", "path"), [("repo/a", "k8s"), ("repo/b", "../a"), (".", "repo")])
def test_paths_start_at_the_root_of_the_repository(cli, monkeypatch, folder, path):
    write_yaml(Path("repo/a/k8s/web.yaml"), *refused(1))
    Path("repo/.git").mkdir()
    Path("repo/b").mkdir()
    monkeypatch.chdir(folder)
    assert "::error file=a/k8s/web.yaml," in cli("plan", path, "-o", "github").out
    assert "'uri': 'a/k8s/web.yaml'" in str(cli("plan", path, "-o", "sarif").json)
