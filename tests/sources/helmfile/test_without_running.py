"""What is said of a helmfile that is not run."""

import pytest

from support.argo import counts, reasons, web_chart, web_file, write
from support.builders import message

RELEASES = """\
releases:
  - {name: eu, namespace: shop, chart: ./charts/web}
  - {name: us, namespace: shop, chart: stable/web}
  - {name: gone, chart: stable/web, installed: false}
"""
NOT_RUN = "a helmfile can run commands"


@pytest.fixture(autouse=True)
def no_programs(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    web_chart()


@pytest.mark.parametrize("name", ["helmfile.yaml", "production.yml"])
@pytest.mark.parametrize("saved", [RELEASES, "\ufeff" + RELEASES.replace("\n", "\r\n")])
def test_each_release_is_uncounted_and_its_chart_is_not_counted_bare(cli, name, saved):
    write(name, saved)
    for path in (".", name):
        plan = cli("plan", path, "-o", "json").json
        assert (counts(plan), reasons(plan)) == ({}, [("eu", NOT_RUN), ("us", NOT_RUN)])
        assert [each["line"] for each in plan["uncounted"]] == [2, 3]
        assert "add --helmfile" in message(plan, "not-counted")


def test_a_template_is_uncounted_as_a_whole_with_what_it_includes(cli):
    write("helmfile.yaml.gotmpl", "helmfiles:\n{{ if .Values.on }}\n- apps/*.yaml\n{{ end }}\n")
    write("apps/a.yaml", "releases:\n- {name: a, chart: ../charts/web}\n- {name: b, chart: raw}\n")
    web_file("apps/raw/b.yaml")
    plan = cli("plan", ".", "-o", "json").json
    assert (counts(plan), reasons(plan)) == ({}, [(None, NOT_RUN)])
    assert plan["uncounted"][0]["file"] == "helmfile.yaml.gotmpl"


def test_other_lists_of_releases_are_no_helmfile(cli):
    write("app/changelog.yaml", "releases:\n- {name: first, date: today}\n")
    web_file("app/web.yaml")
    assert reasons(cli("plan", "app", "-o", "json").json) == []


def test_a_missing_helmfile_program_is_named(cli):
    write("helmfile.yaml", RELEASES)
    result = cli("plan", ".", "--helmfile", "-o", "json")
    assert (result.status, reasons(result.json)) == (2, [(None, "helmfile is not on PATH")])
