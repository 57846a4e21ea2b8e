"""Writing twice, one policy after another, and hand edits: on generated and on real files."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

import podsize

from support.builders import (
    ROOT,
    SHARED,
    container,
    deployment,
    needs_shared,
    policy_data,
    sizes,
    write_yaml,
)

GENERAL = {"name": "general", "default": True, "cpuPerGi": "250m", "memory": {"default": "1Gi"}}
TOLERATIONS = [{"key": "a", "operator": "Exists"}, {"effect": "NoSchedule", "key": "b"}]
PREFERENCE = {"weight": 1, "preference": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}
AFFINITY = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [PREFERENCE]}}


def some(required=None, **choices):
    optional = {key: st.sampled_from(values) for key, values in choices.items()}
    return st.fixed_dictionaries(required or {}, optional=optional)


classes = some(
    {
        "name": st.just("general"),
        "default": st.just(True),
        "memory": some(default=["512Mi", "1Gi", "1G"], requestRatio=[0.5, 0.7]),
    },
    cpuPerGi=["250m", "1"],
    resources=[{"limits": {"example.com/gpu": 1}}],
    nodeSelector=[{"a": "1"}, {"b": "on"}, {"a": "x", "b": "z"}],
    tolerations=[TOLERATIONS, TOLERATIONS[:1], TOLERATIONS[::-1]],
    affinity=[AFFINITY],
    priorityClassName=["high", "low"],
)
policies = some(
    {"classes": st.lists(classes, max_size=1)},
    memory=[{"default": "256Mi"}],
    gang=[{"scheduler": "volcano", "queue": "q"}, {"scheduler": "scheduler-plugins"}],
)
blocks = [
    {},
    {"requests": {}},
    {"requests": {"cpu": 0.5}},
    {"limits": {"memory": "1024Mi"}},
    {"requests": {"memory": "1Gi"}, "limits": {"cpu": 2, "memory": "2Gi"}},
]
containers = st.lists(some(resources=blocks, args=[["a\nb\n"]]), min_size=1, max_size=2)
workloads = st.builds(
    lambda fields, **options: deployment(
        *(container(f"c{index}", **each) for index, each in enumerate(fields)), **options
    ),
    containers,
    sizing=st.sampled_from([None, {"podsize.dev/memory": "3Gi"}]),
    annotations=some(**{"podsize.dev/max-replicas": ["4"], "podsize.dev/gang": ["all"]}),
    pod=some(nodeSelector=[{}, {"own": "x"}], tolerations=[[], [{"key": "own", "value": "x"}]]),
)


@st.composite
def texts(draw):
    data = json.loads(json.dumps(draw(workloads)))
    indent, style = (
        draw(st.sampled_from([2, 4])),
        draw(st.sampled_from([False, None, True, "json"])),
    )
    if style == "json":
        text = json.dumps(data, indent=draw(st.sampled_from([indent, None]))) + "\n"
    else:
        text = yaml.safe_dump(
            data, indent=indent, default_flow_style=style, sort_keys=draw(st.booleans())
        )
        if style is False and draw(st.booleans()):
            text = re.sub(r"(?m)^( *\w+:.*[^'\n])$", r"\1 # note", text)
    text = text.rstrip("\n") if draw(st.booleans()) else text
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


flags = st.sampled_from(
    [(), ("--request", "cpu=700m"), ("--request", "web/c0:memory=5Gi"), ("--memory", "web/c0:2Gi")]
)


@pytest.fixture
def write(cli):
    def run(text, policy, *options):
        Path("input.yaml").write_bytes(text.encode())
        Path("podsize.yaml").unlink(missing_ok=True)
        if policy is not None:
            Path("podsize.yaml").write_text(json.dumps(policy_data(**policy)))
        result = cli("write", "input.yaml", *options)
        assert result.status == 0, result.err
        return Path("input.yaml").read_bytes().decode()

    return run


@settings(max_examples=40)
@given(texts(), policies, flags)
def test_writing_twice_is_writing_once(write, text, policy, options):
    once = write(text, policy, *options)
    assert write(once, policy, *options) == once
    assert write(once, policy) == once
    assert write(once, None) == once


@settings(max_examples=60)
@given(texts(), policies, policies)
def test_one_policy_after_another_is_the_second_alone(write, text, first, second):
    assert write(write(text, first), second) == write(text, second)


@settings(max_examples=25)
@given(workloads, policies, policies, st.sampled_from(["requests.cpu", "limits.memory"]))
@example(deployment(), {"classes": [GENERAL]}, {}, "limits.memory")
def test_a_hand_edit_survives(write, workload, first, second, field):
    workload["spec"]["template"]["metadata"].pop("annotations", None)
    edited, *others = yaml.safe_load_all(write(yaml.safe_dump(workload), first))
    (side, name), value = field.split("."), "123m" if "cpu" in field else "9Gi"
    app = edited["spec"]["template"]["spec"]["containers"][0]
    app.setdefault("resources", {}).setdefault(side, {})[name] = value
    written = next(yaml.safe_load_all(write(yaml.safe_dump_all([edited, *others]), second)))
    assert written["spec"]["template"]["spec"]["containers"][0]["resources"][side][name] == value


def test_a_receipt_from_the_first_release_still_opens(write):
    stored = ROOT / "tests" / "stored"
    written, original = ((stored / f"receipt-v1{n}.yaml").read_text() for n in ("", "-undone"))
    assert write(written, None) == written
    assert sizes(podsize.plan(podsize.load("input.yaml")).to_dict(), "app")[0]["cpu"] == "250m"
    assert write(written, {}) == original


def planned_values(path, policy=None):
    plan = podsize.plan(podsize.load(path), policy=policy)
    if any(finding.severity == "error" for finding in plan.findings):
        return None
    sets = (s for workload in plan.to_dict()["workloads"] for s in workload["podSets"])
    return [(c["name"], c["requests"], c["limits"]) for s in sets for c in s["containers"]]


@needs_shared
def test_real_manifests(cli):
    policy = podsize.Policy.from_file(
        write_yaml(Path("class.yaml"), policy_data(classes=[GENERAL]))
    )
    write_yaml(Path("empty.yaml"), policy_data())
    changed = 0
    for original in sorted((SHARED / "manifests").rglob("*.y*ml")):
        copy = Path(shutil.copyfile(original, "copy.yaml"))
        try:
            wanted = planned_values(copy, policy)
        except podsize.PodsizeError:
            continue
        if not wanted:
            continue
        assert (cli("write", copy).status, copy.read_bytes()) == (0, original.read_bytes()), (
            original
        )
        assert cli("write", copy, "--policy", "class.yaml").status == 0, original
        assert planned_values(copy) == wanted, original
        assert cli("write", copy, "--policy", "class.yaml", "--check").status == 0, original
        changed += copy.read_bytes() != original.read_bytes()
        assert cli("write", copy, "--policy", "empty.yaml").status == 0, original
        assert copy.read_bytes() == original.read_bytes(), original
    assert changed > 100
