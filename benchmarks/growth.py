"""What ten times the input costs, for inputs that grow in different ways. The aim is at most 11.

tests/engine/test_growth.py counts calls on the same inputs.
"""

import argparse
import compileall
import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from speed import PODSIZE, ROOT, Cost, cost_of, print_ratio

from podsize._yaml.dumping import dump_documents

Json = dict[str, Any]
CLASS = {"name": "general", "default": True, "cpuPerGi": "250m", "memory": {"default": "256Mi"}}


class Case(NamedTuple):
    arguments: list[str]
    files: dict[str, str]

    def write(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def made(version: str, kind: str, name: str, namespace: str = "shop", **fields: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "uid": f"{kind}-{name}"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def container(name: str = "app", cpu: int = 100) -> Json:
    return {"name": name, "image": name, "resources": {"requests": {"cpu": f"{cpu}m"}}}


def labels(n: int) -> Json:
    """All workloads share the label that sorts first, as those of one chart do."""
    return {"app.kubernetes.io/component": "server", "app.kubernetes.io/name": f"web-{n}"}


def deployment(n: int, namespace: str = "shop", cpu: int = 100, **metadata: Json) -> Json:
    template = {
        "metadata": {"labels": labels(n), **metadata},
        "spec": {"containers": [container(cpu=cpu)]},
    }
    spec = {"replicas": 3, "selector": {"matchLabels": labels(n)}, "template": template}
    return made("apps/v1", "Deployment", f"web-{n}", namespace, spec=spec)


def owned(data: Json, owner: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return data | {"metadata": data["metadata"] | {"ownerReferences": [reference]}}


def running(n: int, spec: Json) -> list[Json]:
    """A Deployment with its ReplicaSet and three pods of this spec."""
    top = deployment(n)
    replica_set = owned(made("apps/v1", "ReplicaSet", f"web-{n}-a", spec=top["spec"]), top)
    pods = [made("v1", "Pod", f"web-{n}-a-{index}", spec=spec) for index in range(3)]
    return [top, replica_set, *(owned(pod, replica_set) for pod in pods)]


def as_list(objects: Iterable[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def policy(**spec: Any) -> dict[str, str]:
    document = {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": spec}
    return {"podsize.yaml": dump_documents([document])}


def plan(objects: Iterable[Json], existing: Iterable[Json] = (), **spec: Any) -> Case:
    files = {"k8s/all.yaml": dump_documents(objects), **(policy(**spec) if spec else {})}
    if existing := list(existing):
        files["cluster.json"] = as_list(existing)
    return Case(["plan", "k8s", *(["--existing", "cluster.json"] if existing else [])], files)


def running_workloads(count: int) -> Case:
    """All have Istio's sidecar, and a tenth more are new."""
    spec = {"containers": [container(), container("istio-proxy", 50)]}
    namespace = made("v1", "Namespace", "shop", "")
    namespace["metadata"]["labels"] = {"istio-injection": "enabled"}
    existing = [namespace, *(each for n in range(count) for each in running(n, spec))]
    return plan((deployment(n, cpu=200) for n in range(count + count // 10)), existing)


def namespaces(count: int) -> Case:
    """Each has its own LimitRange and class."""
    names = [f"team-{n}" for n in range(count)]
    spec = {"limits": [{"type": "Container", "max": {"cpu": "2", "memory": "1Gi"}}]}
    ranges = [made("v1", "LimitRange", "limits", name, spec=spec) for name in names]
    classes = [CLASS | {"namespace": name} for name in names]
    return plan([*ranges, *map(deployment, range(count), names)], classes=classes)


def autoscalers(count: int) -> Case:
    def hpa(n: int) -> Json:
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": f"web-{n}"}
        spec = {"scaleTargetRef": target, "maxReplicas": 9}
        return made("autoscaling/v2", "HorizontalPodAutoscaler", f"web-{n}", spec=spec)

    return plan(make(n) for n in range(count) for make in (deployment, hpa))


def budgets(count: int) -> Case:
    def budget(n: int) -> Json:
        spec = {"selector": {"matchLabels": labels(n)}, "maxUnavailable": 0}
        return made("policy/v1", "PodDisruptionBudget", f"web-{n}", spec=spec)

    return plan(make(n) for n in range(count) for make in (deployment, budget))


def ignore_rules(count: int) -> Case:
    """Each silences the finding of one workload."""
    rules = [{"code": "limit-added", "name": f"web-{n}"} for n in range(count)]
    return plan(map(deployment, range(count)), classes=[CLASS], ignore=rules)


def flags(count: int) -> Case:
    arguments, files = plan(map(deployment, range(count)))
    return Case([*arguments, *(f"--request=web-{n}:cpu=200m" for n in range(count))], files)


def hooks(count: int) -> Case:
    """Each has a weight of its own."""

    def hook(n: int) -> Json:
        job = made(
            "batch/v1", "Job", f"job-{n}", spec={"template": deployment(n)["spec"]["template"]}
        )
        job["metadata"]["annotations"] = {
            "helm.sh/hook": "pre-install",
            "helm.sh/hook-weight": str(n),
        }
        return job

    return plan(map(hook, range(count)))


def certificates(count: int) -> Case:
    """Each namespace has an issuer, and a LimitRange that refuses its solver's pod."""

    def objects(name: str) -> list[Json]:
        limits = {"limits": [{"type": "Container", "min": {"cpu": "50m"}}]}
        acme = {"acme": {"solvers": [{"http01": {"ingress": {}}}]}}
        return [
            made("v1", "LimitRange", "limits", name, spec=limits),
            made("cert-manager.io/v1", "Issuer", "acme", name, spec=acme),
            made(
                "cert-manager.io/v1",
                "Certificate",
                "tls",
                name,
                spec={"issuerRef": {"name": "acme"}},
            ),
        ]

    return plan([deployment(0), *(each for n in range(count) for each in objects(f"team-{n}"))])


def collectors(count: int) -> Case:
    """Each namespace has an OpenTelemetryCollector that is a sidecar of its pods."""

    def objects(n: int) -> list[Json]:
        name, switch = f"team-{n}", {"sidecar.opentelemetry.io/inject": "true"}
        kind, spec = "OpenTelemetryCollector", {"mode": "sidecar"}
        collector = made("opentelemetry.io/v1beta1", kind, "otel", name, spec=spec)
        return [collector, deployment(n, name, annotations=switch)]

    return plan(each for n in range(count) for each in objects(n))


def admission_policies(count: int) -> Case:
    """Each namespace has a Kyverno Policy that sets sizes."""
    patch = {"patchStrategicMerge": {"spec": {"containers": [{"resources": {}}]}}}
    spec = {"rules": [{"match": {"resources": {"kinds": ["Pod"]}}, "mutate": patch}]}
    names = [f"team-{n}" for n in range(count)]
    policies = [made("kyverno.io/v1", "Policy", "sizes", name, spec=spec) for name in names]
    return plan([*policies, *map(deployment, range(count), names)])


def diff(count: int) -> Case:
    """Every workload changes, and now fits the quota of its namespace."""

    def side(cpu: int) -> str:
        names, spec = [f"team-{n}" for n in range(count)], {"hard": {"requests.cpu": "500m"}}
        quotas = [made("v1", "ResourceQuota", "quota", name, spec=spec) for name in names]
        return dump_documents([*quotas, *(deployment(n, names[n], cpu) for n in range(count))])

    return Case(["diff", "old.yaml", "new.yaml"], {"old.yaml": side(200), "new.yaml": side(100)})


def render(count: int) -> Case:
    _, files = plan(map(deployment, range(count)), classes=[CLASS])
    return Case(["render", "k8s"], files)


def write_files(count: int) -> Case:
    files = {f"k8s/web-{n}.yaml": dump_documents([deployment(n)]) for n in range(count)}
    return Case(["write", "k8s"], files | policy(classes=[CLASS]))


def write_one_line(count: int) -> Case:
    """The file is a List in JSON without line breaks."""
    files = {"k8s/all.json": as_list(map(deployment, range(count)))}
    return Case(["write", "k8s"], files | policy(classes=[CLASS]))


CASES: dict[str, Callable[[int], Case]] = {
    make.__name__: make
    for make in (
        *(running_workloads, namespaces, autoscalers, budgets, ignore_rules, flags, hooks),
        *(certificates, collectors, admission_policies, diff, render, write_files, write_one_line),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"some of {', '.join(CASES)}")
    parser.add_argument("--size", type=int, default=300, help="the smaller of the two sizes")
    parser.add_argument("--runs", type=int, default=1, help="rounds to take the median of")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "src", quiet=1)

    def cost(case: Case) -> Cost:
        with tempfile.TemporaryDirectory() as name:
            case.write(Path(name))
            return cost_of([*PODSIZE, *case.arguments], Path(name))

    for name in options.cases or CASES:
        small, large = CASES[name](options.size), CASES[name](10 * options.size)
        tenfold, single = zip(
            *((cost(large), cost(small)) for _ in range(options.runs)), strict=True
        )
        print_ratio(f"{name}, ten times the size", list(tenfold), list(single))


if __name__ == "__main__":
    main()
