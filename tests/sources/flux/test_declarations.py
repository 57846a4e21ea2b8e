"""What is decided before any program runs."""

import pytest

from podsize._sources.declarations.repositories import repository_key
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

from support.flux import budget, chart, kustomization, put, read, release, source, text


@pytest.fixture(autouse=True)
def no_programs(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / "cache"))


def test_without_helm_a_release_is_uncounted_and_the_run_goes_on(cli):
    chart()
    put("prod/all.yaml", release(), budget())
    result = cli("plan", "prod")
    assert result.status == 2
    assert "helm is not on PATH" in " ".join(result.out.split())
    assert "fits" not in result.out


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([kustomization("../other")], "leaves its repository"),
        ([kustomization("./gone")], "there is no folder gone"),
        ([kustomization(["a"])], "Expected str, got array - at spec.path"),
        ([kustomization("./", sourceRef={"name": "team"})], "the source is not in the input"),
        ([release(chartRef={"kind": "OCIRepository", "name": "web"})], "not in the input"),
        ([release(values=[1])], "the values must be a mapping"),
        (
            [
                release(chartRef={"kind": "OCIRepository", "name": "web"}),
                source("OCIRepository", "web", url="oci://me:word@h.invalid/web", ref={"tag": "1"}),
            ],
            "a chart is remote (oci://h.invalid/web 1)",
        ),
    ],
)
def test_what_cannot_be_opened_is_uncounted_with_its_reason(objects, reason):
    put("prod/all.yaml", *objects)
    (entry,) = read("prod").uncounted
    assert reason in entry.reason
    assert (entry.file, entry.line) == ("prod/all.yaml", 1)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/Org/repo.git/",
        "git@example.com:org/repo.git",
        "git@example.com/org/repo",
        "ssh://git@example.com:2222/org/repo",
        "https://me:word@example.com/org/repo",
    ],
)
def test_every_spelling_of_a_repository_is_the_same(url):
    assert repository_key(url) == "example.com/org/repo"


@pytest.mark.parametrize(
    ("schema", "is_remote"),
    [
        ('{"$schema": "http://json-schema.org/draft-07/schema#", "a": {"$ref": "#/b"}}', False),
        ('{"a": [{"$ref": "https://h.invalid/a.json"}]}', True),
        ('{"$id": "https://h.invalid/a.json", "a": {"\\u0024ref": "b.json"}}', True),
        ('{"$schema": "https://h.invalid/meta"}', True),
    ],
)
def test_a_subcharts_schema_that_could_reach_the_network_is_noticed(schema, is_remote):
    text("app/charts/web/values.schema.json", schema)
    text("app/Chart.yaml", "name: app")
    assert (
        ChartStore(RenderOptions(checkout=Checkout(["."]))).files_of("app").has_remote_schema
        == is_remote
    )


@pytest.mark.parametrize("ref", [{"branch": "team"}, {"name": "team"}, {"tag": "team"}])
def test_a_folder_of_another_revision_is_put_down_to_that_revision(ref):
    own = source("GitRepository", "flux-system", "flux-system", url="https://a.invalid/b", ref=ref)
    put("prod/all.yaml", own, kustomization("./production"))
    (entry,) = read("prod").uncounted
    assert entry.cause == "its files are at a revision that is not checked out"
    assert "team" in entry.detail
    assert "production" in entry.detail


@pytest.mark.parametrize(("branch", "notes"), [("main", 0), ("team", 1)])
def test_only_another_branch_gets_a_note(branch, notes):
    settings = {"url": "https://a.invalid/b", "ref": {"branch": branch}}
    put("apps/quota.yaml", budget())
    own = source("GitRepository", "flux-system", "flux-system", **settings)
    put("prod/all.yaml", own, kustomization("./apps"))
    assert sum(f"pins {branch}" in each.text for each in read("prod").findings) == notes


def test_a_release_without_a_name_is_told_so():
    chart()
    put("prod/all.yaml", release() | {"metadata": {"namespace": "shop"}})
    (entry,) = read("prod").uncounted
    assert "metadata.name" in entry.detail
