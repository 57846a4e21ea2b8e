"""Environments that the policy names, and how roots are grouped. Neither needs a program."""

import csv
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest

import podsize
from podsize._app.discovery.selection import require_own_clusters
from podsize._app.discovery.specs import specs_of
from podsize._app.environment import ClusterAccess, EnvironmentSpec
from podsize._environments.finding.grouping import Root, grouped
from podsize._environments.render_pool import Reader, Workers
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.policy.spec import PolicySpec
from podsize._sources.source import GivenObjects, SourceRef
from podsize._system.checkout import Checkout

from support.builders import container, deployment, manifest, policy_data, write_yaml
from support.bundles import bundle, register_bundles
from support.usage import rows, write_usage

QUOTA = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.memory": "4Gi"}})


def web(replicas, name="web"):
    return deployment(container(requests={"memory": "1Gi"}), name=name, spec={"replicas": replicas})


def repository(folder=".", **replicas):
    for name, count in replicas.items():
        write_yaml(Path(folder, name, "web.yaml"), web(count))
    write_yaml(Path(folder, "quota.yaml"), QUOTA)
    environments = [{"name": name, "paths": [name, "quota.yaml"]} for name in replicas]
    write_yaml(Path(folder, "podsize.yaml"), policy_data(environments=environments))


def test_each_is_planned_alone_and_the_old_keys_cover_all(cli):
    repository("repo", staging=3, prod=5)
    plan = cli("plan", "--policy", "repo/podsize.yaml", "-o", "json").json
    verdicts = {e["name"]: e["fit"]["quota"]["declared"] for e in plan["environments"]}
    assert verdicts == {"staging": "fits", "prod": "does-not-fit"}
    assert plan["totals"]["declared"]["pods"] == 8
    assert plan["namespaces"]["default"]["fit"]["quota"]["declared"] == "does-not-fit"
    assert plan["fit"]["quota"]["declared"] == "does-not-fit"
    assert {f["environment"] for f in plan["findings"] if f["severity"] == "error"} == {"prod"}
    rules = podsize.Policy.from_file("repo/podsize.yaml")
    assert podsize.plan(podsize.load(policy=rules), policy=rules).to_dict() == plan


@pytest.mark.parametrize("output", ["table", "markdown", "sarif", "github", "html"])
def test_every_format_names_the_environment(cli, output):
    repository(staging=1, prod=5)
    assert "in prod" in cli("plan", "-o", output).out.lower()


def test_the_table_opens_with_a_line_for_each_and_csv_has_a_column(cli):
    repository(staging=1, prod=5)
    lines = [line.split() for line in cli("plan").out.partition("ENVIRONMENT")[2].splitlines()]
    assert lines[2][:5] == ["staging", "1", "1", "1Gi", "fits"]
    assert lines[1][:5] == ["prod", "1", "5", "5Gi", "does-not-fit"]
    table = csv.DictReader(cli("plan", "-o", "csv").out.splitlines())
    assert [row["environment"] for row in table] == ["staging", "prod"]


def test_env_or_a_path_selects_and_render_asks_for_one(cli):
    repository(staging=1, prod=2)
    assert "Choose one with --env" in cli("render").err
    assert "replicas: 2" in cli("render", "--env", "p*").out == cli("render", "prod").out
    assert "Did you mean prod?" in cli("plan", "--env", "prd").err


def test_a_flags_target_need_only_be_in_one(cli):
    repository(staging=1, prod=2)
    write_yaml(Path("prod/api.yaml"), web(1, "api"))
    assert cli("write", "--request", "api:cpu=1").err == "changed prod/api.yaml\n"
    assert "matches no container" in cli("write", "--request", "db:cpu=1").err


def test_diff_pairs_by_name(cli):
    repository("old", staging=1, prod=2, qa=1)
    repository("new", staging=1, prod=3, demo=1)
    diff = cli("diff", "old", "new", "-o", "json").json
    assert {e["name"]: e["status"] for e in diff["environments"]} == {
        "staging": "unchanged",
        "prod": "changed",
        "demo": "added",
        "qa": "removed",
    }
    assert "1 environment added; 1 environment removed" in cli("diff", "old", "new").out


def test_recommend_reports_on_each(cli):
    repository(staging=1, prod=2)
    usage = write_usage(Path("usage.csv"), rows())
    for output in ("table", "markdown", "csv", "html"):
        assert "staging" in cli("recommend", "--usage", usage, "-o", output).out
    result = cli("recommend", "--usage", usage, "-o", "json")
    assert {each["environment"] for each in result.json["recommendations"]} == {"staging", "prod"}
    assert result.json["uncounted"] == []
    assert "Choose the one that was measured with --env." in result.err


def test_destination_clusters_are_environments(cli, monkeypatch):
    register_bundles(monkeypatch)
    write_yaml(Path("web.yaml"), web(1))
    write_yaml(Path("apps.yaml"), *(bundle(name, "web.yaml", cluster=name) for name in "ab"))
    assert [w["environment"] for w in cli("plan", ".", "-o", "json").json["workloads"]] == [
        "a",
        "b",
    ]


def test_each_environment_looks_up_its_own_objects(cli, monkeypatch):
    register_bundles(monkeypatch)
    for name in ("east", "west"):
        write_yaml(Path(f"{name}-app/web.yaml"), web(1))
        listing = manifest("v1", "ConfigMap", "list", data={"files": f"{name}-app/web.yaml"})
        write_yaml(Path(name, "apps.yaml"), bundle("apps", filesFrom="list"), listing)
    write_yaml(Path("copy/list.yaml"), listing)
    plan = cli("plan", ".", "-o", "json").json
    files = {w["environment"]: w["file"] for w in plan["workloads"]}
    assert files == {"east": "east-app/web.yaml", "west": "west-app/web.yaml"}
    assert plan["findings"] == []


def test_init_writes_down_those_that_it_finds(cli, monkeypatch):
    register_bundles(monkeypatch)
    write_yaml(Path("web.yaml"), web(1))
    for name in ("east", "west"):
        write_yaml(Path("clusters", name, "apps.yaml"), bundle(name, "web.yaml"))
    assert cli("init").status == 0
    names = [w["environment"] for w in cli("plan", "-o", "json").json["workloads"]]
    assert names == ["clusters/east", "clusters/west"]


def test_one_cluster_judges_several_environments_only_if_env_says_so(cli):
    repository(staging=1, prod=2)
    repository("old", staging=1, prod=1)
    existing = "--existing", write_yaml(Path("cluster.yaml"), web(1))
    for command in (["plan"], ["diff", "old", "old"]):
        result = cli(*command, *existing)
        assert (result.status, result.out) == (2, "")
        assert "several environments: staging, prod. Choose" in result.err
        assert [cli(*command, *existing, "--env", g).status for g in ("prod", "*")] == [0, 0]


@pytest.mark.parametrize(("staging", "is_asked"), [(None, True), ("small", False)])
def test_an_environment_without_a_context_does_not_get_the_current_one(staging, is_asked):
    entries = (
        NamedEnvironment("prod", ("a",), context="big"),
        NamedEnvironment("staging", ("b",), context=staging),
    )
    flags = EnvironmentSpec(cluster=ClusterAccess(None, None))
    specs = specs_of(flags, PolicySpec(environments=entries), Checkout(()))
    with pytest.raises(podsize.PodsizeError, match="--env") if is_asked else nullcontext():
        require_own_clusters(["prod", "staging"], flags, specs)


def with_entries(*entries):
    write_yaml(Path("podsize.yaml"), policy_data(environments=list(entries)))


def test_a_pattern_makes_an_environment_for_each_match(cli):
    for folder in ("a/east", "a/west", "b/east", "b/base", "b/.old"):
        write_yaml(Path("apps", folder, "web.yaml"), web(1, folder[0]))
    write_yaml(Path("apps/b/notes.yaml"), web(1))
    with_entries({"name": "c-{at}", "paths": ["apps/*/{at}"], "namespace": "in-{at}"})

    def found(*args):
        workloads = cli("plan", *args, "-o", "json").json["workloads"]
        return [(w["environment"], w["namespace"], w["name"]) for w in workloads]

    east = [("c-east", "in-east", "a"), ("c-east", "in-east", "b")]
    assert found() == [*east, ("c-west", "in-west", "a")]
    assert found("--exclude", "west") == found("apps/b") == east
    with_entries(
        {"name": "{at}", "paths": ["apps/*/{at}"]}, {"name": "east", "paths": ["apps/a/east"]}
    )
    assert found() == [("east", "default", "a"), ("west", "default", "a")]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"name": "all", "paths": ["apps/{at}"]}, "all lacks {at} in its name"),
        ({"name": "{at}", "paths": ["aps/{at}"]}, "nothing matches aps/{at}"),
        ({"name": "{at}", "paths": ["../{at}"]}, "leaves its repository"),
    ],
)
def test_a_faulty_pattern_is_named(cli, entry, cause):
    write_yaml(Path("apps/east/web.yaml"), web(1))
    with_entries(entry)
    result = cli("plan")
    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize(
    ("roots", "expected"),
    [
        ({"a": "x", "b": "y"}, {}),
        ({"o/staging": "x", "o/prod": "y"}, {"o/staging": "o/staging", "o/prod": "o/prod"}),
        ({"Staging": "x", "PROD": "y"}, {"Staging": "Staging", "PROD": "PROD"}),
        ({"o/staging": "x", "o/shop": "y"}, {}),
        (
            {"envs/a": "x", "envs/a/system": "", "envs/b/one": "y", "envs/b/two": "z"},
            {"envs/a": "envs/a envs/a/system", "envs/b/*": "envs/b/one envs/b/two"},
        ),
        (
            {"a/overlays/east": "x", "b/overlays/west": "y", "c/overlays/west": ""},
            {
                "a/overlays/east": "a/overlays/east",
                "b/overlays/west": "b/overlays/west c/overlays/west",
            },
        ),
        (
            {"a/prod": "x", "a/dev": "x", "deep/b/prod": "y", "integration/prod": "z"},
            {"prod": "a/prod deep/b/prod integration/prod", "dev": "a/dev"},
        ),
        (
            {"a/prod/one": "x", "a/prod/two": "x", "b/prod/three": "y", "quota/prod": ""},
            {
                "a/prod/one": "a/prod/one quota/prod",
                "a/prod/two": "a/prod/two quota/prod",
                "b/prod/three": "b/prod/three quota/prod",
            },
        ),
        (
            {"o/prod": "x", "o/dev": "x", "one": "y", "two": "z"},
            {"o/prod": "o/prod", "o/dev": "o/dev", "one": "one", "two": "two"},
        ),
        (
            {"eu/web": "x", "eu/api": "y", "us/web": "x"},
            {"eu/*": "eu/web eu/api", "us/web": "us/web"},
        ),
        (
            {"argo/a": "x", "argo/b": "y", "parts/web": "x"},
            {"argo/a": "argo/a", "argo/b": "argo/b", "parts/web": "parts/web"},
        ),
        ({"o/eu": "x", "o/us": "x", "quota": ""}, {"o/eu": "o/eu quota", "o/us": "o/us quota"}),
        (
            {"clusters/a": "x", "clusters/b": "y"},
            {"clusters/a": "clusters/a", "clusters/b": "clusters/b"},
        ),
        (
            {"a/eu": "x", "a/us": "x", "b/eu": "y", "b/us": "y", "infra/us": "", "tool": "z"},
            {"*/eu": "a/eu b/eu", "*/us": "a/us b/us infra/us", "tool": "tool"},
        ),
    ],
)
def test_roots_are_grouped(roots, expected):
    groups = grouped([Root(path, False, frozenset(names)) for path, names in roots.items()])
    assert {g.name: " ".join(root.path for root in g.roots) for g in groups} == expected


def test_renders_overlap_and_each_runs_once_and_the_order_is_kept():
    meeting, started = threading.Barrier(3, timeout=20), []

    class Waiting(SourceRef, frozen=True):
        name: str

        def read(self):
            started.append(self.name)
            meeting.wait()
            return GivenObjects([self.name])

    sources = Reader(Workers(jobs=3)).read([Waiting(name) for name in "abcab"])
    assert [source.documents[0] for source in sources] == list("abcab")
    assert sorted(started) == list("abc")
