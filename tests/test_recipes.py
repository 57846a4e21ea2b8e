"""Follows each recipe in docs/design/architecture.md with a toy, in a copy of the source."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import podsize

from support.builders import (
    ROOT,
    codes,
    container,
    deployment,
    manifest,
    policy_data,
    run_podsize,
    template,
    write_yaml,
)
from support.fit import app, node
from support.usage import rows, write_usage


class SourceCopy:
    def __init__(self, folder):
        self.folder = folder
        self.package = shutil.copytree(Path(podsize.__file__).parent, folder / "src" / "podsize")

    def append(self, file, text):
        path = self.package / file
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as stream:
            stream.write(text)

    def insert(self, file, after, text):
        path = self.package / file
        assert path.read_text().count(after) == 1
        path.write_text(path.read_text().replace(after, after + text))

    def run(self, *args):
        env = {"PYTHONPATH": str(self.package.parent), "PODSIZE_DEBUG": "1"}
        done = run_podsize(*args, cwd=self.folder, env=env)
        assert "Traceback" not in done.stderr
        return done

    def file(self, name, *objects):
        return write_yaml(self.folder / "deploy" / name, *objects)

    def plan(self, *objects):
        return json.loads(self.run("plan", self.file("app.yaml", *objects), "-o", "json").stdout)


@pytest.fixture
def source(tmp_path):
    return SourceCopy(tmp_path)


DESCRIBED_KIND = """
- group: toys.example
  kind: Toy
  roles: [{template: spec.template, replicas: spec.copies}]
"""
COMPUTED_KIND = """
from podsize._kinds import builtin
from podsize._kinds.kind import Kind

KINDS = (Kind("toys.example", "Toy", builtin.deployment),)
"""


@pytest.mark.parametrize(
    ("file", "text", "count"),
    [("serving/toy.yaml", DESCRIBED_KIND, "copies"), ("serving/toy.py", COMPUTED_KIND, "replicas")],
    ids=["described", "computed"],
)
def test_a_kind(source, file, text, count):
    source.append(f"_kinds/packaged/{file}", text)
    source.insert("_kinds/registry.py", "_PACKAGED = (", f'("{file}", "toys.example", "Toy"),')
    spec = {count: 3, "template": template(container(requests={"cpu": "1"}))}
    declared = source.plan(manifest("toys.example/v1", "Toy", "toy", spec))["totals"]["declared"]
    assert (declared["pods"], declared["requests"]["cpu"]) == (3, "3")


INJECTOR = """
- name: toy
  when: [{podAnnotations: {toys.example/inject: "yes"}}]
  containers: [{name: toy}]
  resources: {requests: {cpu: 500m}}
"""


def test_an_injector(source):
    source.append("_injection/injectors.yaml", INJECTOR)
    source.insert("_injection/triggers.py", '"dapr.io/enabled",', '"toys.example/inject",')
    web = deployment(container(requests={"cpu": "1"}))
    web["spec"]["template"]["metadata"]["annotations"] = {"toys.example/inject": "yes"}
    assert source.plan(web)["totals"]["declared"]["requests"]["cpu"] == "1500m"


CHECK_CLASS = """
class AddressCheck(Check, frozen=True):
    name = "addresses"
    title = "Addresses"
    room = "the addresses"
"""
CHECK_FUNCTION = """
from podsize._fit.result import CheckResult
from podsize._model.results.fit import AddressCheck
from podsize._model.values.scenarios import SCENARIOS

def check_addresses(release):
    pods = {s: sum(r.pod_set.counts.of(s) for r in release.rollouts) for s in SCENARIOS}
    return CheckResult(AddressCheck({s: "does-not-fit" if pods[s] > 2 else "fits" for s in pods}))
"""
CHECK_VIEW = """
from podsize._reports.checks.view import CheckView

VIEW = CheckView(lines=lambda check, width, explain: ["Two addresses are free."])
"""


@pytest.fixture
def with_check(source):
    source.append("_model/results/fit.py", CHECK_CLASS)
    source.insert("_model/results/fit.py", '"quota", "nodes"', ', "addresses"')
    source.append("_fit/addresses/check.py", CHECK_FUNCTION)
    function = "from podsize._fit.addresses.check import check_addresses\n"
    source.insert("_fit/checks.py", "from functools import partial\n", function)
    source.insert("_fit/checks.py", "check_nodes),", '"addresses": check_addresses,')
    return source


def test_a_check_shows_in_every_format(with_check):
    fit = with_check.plan(app("100m", 3), node("a"))["fit"]
    assert (fit["nodes"]["declared"], fit["addresses"]["declared"]) == ("fits", "does-not-fit")
    for output in ("table", "markdown", "html"):
        assert "addresses" in with_check.run("plan", "deploy", "-o", output).stdout.lower()


def test_a_check_shows_in_a_diff(with_check):
    old, new = (with_check.file(f"{n}.yaml", app("100m", n), node("a")) for n in (1, 3))
    changes = json.loads(with_check.run("diff", old, new, "-o", "json").stdout)["verdicts"]
    assert {(each["check"], each["new"]) for each in changes} == {("addresses", "does-not-fit")}


def test_a_check_also_judges_what_a_queue_admits(with_check):
    jobs = ROOT / "examples" / "queues" / "jobs.yaml"
    fit = json.loads(with_check.run("plan", jobs, "-o", "json").stdout)["fit"]
    assert fit["queues"]
    assert set(fit["addresses"]) == {"min", "declared", "max", "rollout"}


def test_a_check_may_have_a_view(with_check):
    with_check.append("_reports/checks/addresses.py", CHECK_VIEW)
    with_check.insert("_reports/checks/views.py", "checks import ", "addresses, ")
    with_check.insert("_reports/checks/views.py", "nodes.VIEW,", '"addresses": addresses.VIEW,')
    file = with_check.file("app.yaml", app(), node("a"))
    assert "Two addresses are free." in with_check.run("plan", file).stdout


def test_a_finding(source):
    code = '    TOY_NAME = warning("A workload is named toy")\n'
    source.insert("_model/findings/codes.py", "class Mistake(Family):\n", code)
    report = """    from podsize._model.findings.codes import Mistake
    if root["metadata"]["name"].text() == "toy":
        root["metadata"]["name"].report(Mistake.TOY_NAME, "it is a toy. Rename it.")
"""
    source.insert("_kinds/registry.py", "    errors_before = root.reporter.errors\n", report)
    sized = container(requests={"cpu": "1"})
    plan = source.plan(deployment(sized), deployment(sized, name="toy"))
    assert codes(plan, "warning") == ["toy-name"]


def test_a_strategy(source):
    source.insert("_model/results/recommendation.py", "StrategyName = Literal[", '"toy", ')
    size = "700 * (MI if resource == MEMORY else 1)"
    rule = f'    if strategy == "toy":\n        return Estimate({size}, "is 700")\n'
    source.insert("_advice/strategies/estimates.py", "if len(history.series[resource])]\n", rule)
    file = source.file("app.yaml", deployment(container(requests={"cpu": "2", "memory": "2Gi"})))
    usage = write_usage(source.folder / "usage.csv", rows())
    advice = source.run("recommend", file, "--usage", usage, "--strategy", "toy").stdout
    assert "700m" in advice
    assert "700Mi" in advice


def test_a_policy_key(source):
    source.insert(
        "_model/policy/spec.py", "    require_class: bool = False\n", "    toy_count: int = 0\n"
    )
    file = source.file("app.yaml", app())

    def run_with(value):
        policy = write_yaml(source.folder / "policy.yaml", policy_data(toyCount=value))
        return source.run("plan", file, "--policy", policy)

    assert run_with(3).returncode == 0
    refused = run_with("three")
    assert refused.returncode == 2
    assert "toyCount" in refused.stderr
    assert '"toyCount"' in source.run("schema", "policy").stdout


PACKAGING = """
from podsize._sources.declarations.expander import Expansion
from podsize._sources.source import Deployed, RenderOptions, Source, SourceRef
from podsize._system.files import read_documents


class BoxRef(SourceRef, frozen=True):
    folder: str
    options: RenderOptions

    def _files(self):
        names = self.options.checkout.read(f"{self.folder}/Boxfile").text.split()
        return [f"{self.folder}/{name}" for name in names]

    def read(self):
        texts = map(self.options.checkout.read, self._files())
        return Source(self.folder, [each for text in texts for each in read_documents(text)])

    def inputs(self):
        return map(self.options.checkout.real, [f"{self.folder}/Boxfile", *self._files()])


def expand(manifest, surroundings):
    return Expansion([Deployed(BoxRef(manifest.data["spec"]["folder"], surroundings.options))])
"""
PACKAGING_RECORD = """
    Packaging(
        markers=("Boxfile",),
        ref_at=BoxRef,
        deployers={("toy.example", "Crate"): "podsize._sources.box:expand"},
    ),"""


def test_a_packaging(source):
    registry = "_sources/registry.py"
    source.append("_sources/box/__init__.py", PACKAGING)
    source.insert(registry, "import Struct\n", "from podsize._sources.box import BoxRef\n")
    source.insert(registry, "\nPACKAGINGS = (", PACKAGING_RECORD)
    source.file("box/unlisted.yaml", deployment(name="unlisted"))
    source.file("box/web.txt", deployment(name="web"))
    source.file("crate.yaml", manifest("toy.example/v1", "Crate", "a", {"folder": "deploy/box"}))
    (source.folder / "deploy/box/Boxfile").write_text("web.txt")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for args in (["init"], ["add", "deploy"], ["commit", "--message", "State"]):
        subprocess.run([*git, *args], cwd=source.folder, check=True, capture_output=True)
    source.file("box/web.txt", deployment(name="api"))
    for path in ("deploy/box", "deploy/crate.yaml"):
        diff = json.loads(source.run("diff", path, "--base", "HEAD", "-o", "json").stdout)
        changes = {each["name"]: each["status"] for each in diff["workloads"]}
        assert changes == {"web": "removed", "api": "added"}
    (source.folder / "deploy/box/Boxfile").write_text("../../.git/config")
    assert "leaves its repository" in source.run("plan", "deploy/box").stderr
