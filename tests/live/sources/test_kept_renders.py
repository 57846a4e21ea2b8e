"""With PODSIZE_KEEP_RENDERS, Helm runs again only for what has changed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.argo import application, counts, plan_of, source, web_chart, write

RANDOM = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x{{ randNumeric 20 }}}\n"


@pytest.fixture(autouse=True)
def renders(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.setenv("PODSIZE_KEEP_RENDERS", "1")
    web_chart()
    return tmp_path / ".cache/renders"


def test_another_process_uses_the_render_only_on_request(renders, monkeypatch):
    write("charts/web/templates/random.yaml", RANDOM)
    command = [sys.executable, "-m", "podsize", "render", "charts/web"]
    first = subprocess.check_output(command)
    assert subprocess.check_output(command) == first
    assert renders.stat().st_mode & 0o777 == 0o700
    monkeypatch.delenv("PODSIZE_KEEP_RENDERS")
    assert subprocess.check_output(command) != first


def test_every_input_counts(cli):
    def planned(*flags):
        return counts(cli("plan", "charts/web", "--release=web", "-o", "json", *flags).json)

    assert planned() == {"default/web": 1}
    assert planned("--set=replicas=2") == {"default/web": 2}
    assert planned("--release=api") == {"default/api": 1}
    for count in (3, 4):
        write("values.yaml", f"replicas: {count}")
        assert planned("--values=values.yaml") == {"default/web": count}
        write("charts/web/values.yaml", f"replicas: {count}0")
        assert planned() == {"default/web": count * 10}


def test_a_file_parameter_counts(cli):
    helm = {"fileParameters": [{"name": "replicas", "path": "/count"}]}
    for count in (2, 3):
        write("count", str(count))
        plan = plan_of(cli, application(source("charts/web", helm=helm)))
        assert counts(plan) == {"shop/web": count}


def test_a_damaged_cache_costs_nothing_and_what_is_unused_goes(cli, renders, monkeypatch):
    first = cli("plan", "charts/web")
    (kept,) = renders.iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    write(renders / "old", "")
    os.utime(renders / "old", (0, 0))
    assert (cli("plan", "charts/web"), list(renders.iterdir())) == (first, [kept])
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(Path("charts/web/Chart.yaml").absolute()))
    assert cli("plan", "charts/web") == first
