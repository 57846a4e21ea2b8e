"""Small builders and runners that the tests share."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import podsize

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def program(name):
    """Without the program, `make test` skips the test, and any other run fails it."""
    give_up = pytest.skip if os.environ.get("SKIP_MISSING_PROGRAMS") else pytest.fail
    return shutil.which(name) or give_up(f"{name} is not on PATH. Run `make test-live`.")


def recorded(name):
    [path] = (ROOT / "tests" / "recorded").glob(f"{name}.jsonl*")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def container(name="app", requests=None, limits=None, **fields):
    resources = {k: v for k, v in (("requests", requests), ("limits", limits)) if v is not None}
    block = {"resources": resources} if resources else {}
    return {"name": name, "image": "example.com/app", **block, **fields}


def template(*containers, annotations=None, labels=None, **spec):
    metadata = {k: v for k, v in (("labels", labels), ("annotations", annotations)) if v}
    spec = {"containers": list(containers) or [container()], **spec}
    return {"metadata": metadata, "spec": spec} if metadata else {"spec": spec}


def manifest(api_version, kind, name, spec=None, *, namespace=None, annotations=None, **fields):
    optional = (("namespace", namespace), ("annotations", annotations))
    metadata = {"name": name, **{key: value for key, value in optional if value}}
    body = {} if spec is None else {"spec": spec}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body, **fields}


def deployment(*containers, name="web", sizing=None, pod=None, spec=None, **metadata):
    """`sizing` are the template's annotations, `pod` and `spec` more fields of those specs."""
    labels = {"app": name}
    pods = template(*containers, annotations=sizing, labels=labels, **(pod or {}))
    body = {"selector": {"matchLabels": dict(labels)}, "template": pods, **(spec or {})}
    return manifest("apps/v1", "Deployment", name, body, **metadata)


def limit_range(kind="Container", name="limits", namespace=None, **fields):
    spec = {"limits": [{"type": kind, **fields}]}
    return manifest("v1", "LimitRange", name, spec, namespace=namespace)


def hpa(target="web", least=1, most=5, kind="Deployment", api_version="apps/v1", **spec):
    reference = {"apiVersion": api_version, "kind": kind, "name": target}
    body = {"scaleTargetRef": reference, "minReplicas": least, "maxReplicas": most, **spec}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", target, body)


def policy_data(**spec):
    return {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": spec}


def policy(**spec):
    return podsize.Policy.from_dict(policy_data(**spec))


def planned(*objects, **options):
    return podsize.plan(objects, **options).to_dict()


def pod_set(plan, name=None):
    sets = [s for workload in plan["workloads"] for s in workload["podSets"]]
    return next(s for s in sets if name in (None, s["name"]))


def sizes(plan, name=None):
    """The requests and limits of the first container, or of the named one."""
    found = (c for w in plan["workloads"] for s in w["podSets"] for c in s["containers"])
    chosen = next(c for c in found if name in (None, c["name"]))
    return chosen["requests"], chosen["limits"]


def codes(plan, severity=None):
    return [f["code"] for f in plan["findings"] if severity in (None, f["severity"])]


def message(plan, code):
    return "\n".join(f["message"] for f in plan["findings"] if f["code"] == code)


def by_value(quantities):
    return {name: podsize.Quantity(text) for name, text in quantities.items()}


def write_yaml(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    # Through JSON, so that objects used twice do not become anchors.
    path.write_text(yaml.safe_dump_all(json.loads(json.dumps(objects)), sort_keys=False))
    return path


def run_podsize(*args, cwd=None, stdin=None, env=None, **options):
    """Run the command in a process of its own. The `cli` fixture is the quicker way."""
    command = [sys.executable, "-m", "podsize", *map(str, args)]
    env = {**os.environ, **(env or {})}
    return subprocess.run(
        command, cwd=cwd, input=stdin, env=env, capture_output=True, text=True, **options
    )
