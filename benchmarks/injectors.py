"""Scores the injectors against the output that their own projects' tests expect.

    python benchmarks/injectors.py ISTIO LINKERD2 OPENTELEMETRY_OPERATOR

Each argument is a checkout. A case agrees if the containers have the same names, types and sizes,
and the init containers the same order. Where a test changes the installation, the policy says the
same. OpenTelemetry's assertions hold no sizes, so those are not compared.

The figures in docs/design/accuracy.md are for the commits that injectors.yaml names. Of the cases
that differ, 8 of Istio's and 1 of Linkerd's use the CNI plugin, and 1 of Istio's has a custom
template. 5 of Linkerd's already have a proxy or `linkerd-init`. The tested command replaces those,
but Linkerd's webhook and podsize leave such a pod alone.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import podsize

Json = dict[str, Any]
Layout = list[tuple[str, str, dict[tuple[str, str], podsize.Quantity]]]
SIDES = ("requests", "limits")


class Case(NamedTuple):
    name: str
    given: list[Json]
    expected: Json
    installation: Json
    has_sizes: bool = True


def objects(path: Path) -> list[Json]:
    found = [each for each in yaml.load_all(path.read_bytes(), yaml.CSafeLoader) if each]
    return [item for each in found for item in each.get("items", [each]) if item]


def pods(value: Any) -> Iterator[Json]:
    """Yield every pod and pod template below a value."""
    if isinstance(value, dict) and "containers" in (value.get("spec") or {}):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from pods(inner)


def bare_pod(template: Json) -> Json:
    metadata = {"namespace": "test"} | (template.get("metadata") or {}) | {"name": "pod"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def namespace(**metadata: Json) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "test", **metadata}}


def go_cases(source: Path, first_key: str) -> list[str]:
    return re.split(rf"\n\s*{first_key}: +", source.read_text())[1:]


def istio(root: Path) -> Iterator[Case]:
    data = root / "pkg/kube/inject/testdata/inject"
    tests = {
        want[1]: text
        for text in reversed(go_cases(root / "pkg/kube/inject/inject_test.go", "in"))
        if (want := re.match(r'"[^"]+",\s+want: +"([^"]+)"', text))
    }
    for golden in sorted(data.glob("*.injected")):
        text = tests.get(golden.name, f'"{golden.stem}"').split("\n\t\t},")[0]
        installation: Json = {"name": "istio", "native": "ModeDisabled" not in text}
        if values := re.search(r'"(proxy-resources\S+\.iop\.yaml)"', text):
            proxy = objects(data / values[1])[0]["spec"]["values"]["global"]["proxy"]
            sizes = proxy["resources"].items()
            installation["resources"] = {
                side: {r: n for r, n in amounts.items() if n is not None} for side, amounts in sizes
            }
        given = [namespace(labels={"istio-injection": "enabled"})]
        yield from _pairs(golden, data / text.split('"')[1], given, installation)


def linkerd(root: Path) -> Iterator[Case]:
    data, seen = root / "cli/cmd/testdata", set()
    for rest in go_cases(root / "cli/cmd/inject_test.go", "inputFileName"):
        text = rest.split("\n\t\t},")[0]
        names = re.findall(r'"([^"]+\.yml)"', text)
        if len(names) == 2 and re.search(r"injectProxy: +true", text) and names[1] not in seen:
            seen.add(names[1])
            # The command's flags stand for what a Namespace would say to the webhook.
            annotations = {"linkerd.io/inject": "enabled"}
            installation: Json = {"name": "linkerd"}
            if "proxyResourceConfig" in text:
                installation["resources"] = {
                    "requests": {"cpu": "110m", "memory": "100Mi"},
                    "limits": {"cpu": "160m", "memory": "150Mi"},
                }
            own = {"config.linkerd.io/enable-debug-sidecar": "true"} if "DebugSide" in text else {}
            given = [namespace(annotations=annotations)]
            yield from _pairs(data / names[1], data / names[0], given, installation, own)


def _pairs(
    golden: Path, source: Path, around: list[Json], installation: Json, own: Json | None = None
) -> Iterator[Case]:
    # Linkerd's command prints nothing for a pod that the webhook would leave as it is.
    results = list(pods(objects(golden))) or pods(objects(source))
    pairs = zip(pods(objects(source)), results, strict=True)
    for index, (template, expected) in enumerate(pairs):
        pod = bare_pod(template)
        annotations = (pod["metadata"].get("annotations") or {}) | (own or {})
        pod["metadata"] |= {"namespace": "test", "annotations": annotations}
        yield Case(f"{golden.name}#{index}", [*around, pod], expected, installation)


def opentelemetry(root: Path) -> Iterator[Case]:
    for path in sorted(root.glob("tests/e2e-*instrumentation/*/*-assert.yaml")):
        app = path.with_name(path.name.replace("assert", "install-app"))
        expected = next(pods([each for each in objects(path) if each["kind"] == "Pod"]), None)
        if app.exists() and expected:
            files = sorted(path.parent.glob("*-install-[ci]*.yaml"))
            around = [each for file in files for each in objects(file)]
            pod = bare_pod(next(pods(objects(app))))
            # Some assertions know the pod's own containers only by their place.
            for each, own in zip(
                expected["spec"]["containers"], pod["spec"]["containers"], strict=False
            ):
                each.setdefault("name", own["name"])
            name = f"{path.parent.name}/{path.name}"
            yield Case(name, [*around, pod], expected, {"name": "opentelemetry"}, has_sizes=False)


def layout(containers: list[Json], has_sizes: bool) -> Layout:
    found: Layout = []
    for each in containers:
        written = {side: each.get(side) or {} for side in SIDES} if has_sizes else {}
        sizes = {(s, r): podsize.Quantity(n) for s in written for r, n in written[s].items()}
        sizes = {("requests", r): n for (_, r), n in sizes.items()} | sizes
        kind = each["type"] if has_sizes or each["type"] == "app" else "init"
        found.append((each["name"], kind, sizes))
    return sorted(found, key=lambda each: each[0] if each[1] == "app" else "")


def miss(case: Case) -> str | None:
    spec = {"injectors": [case.installation]}
    policy = podsize.Policy.from_dict(
        {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": spec}
    )
    plan = podsize.plan(case.given, policy=policy, namespace="test").to_dict()
    pod = next(each for each in plan["workloads"] if each["kind"] == "Pod")
    got = layout(pod["podSets"][0]["containers"], case.has_sizes)
    wanted = case.expected["spec"]
    containers = [
        {"name": each["name"], "type": "sidecar" if each.get("restartPolicy") else kind}
        | (each.get("resources") or {})
        for key, kind in (("initContainers", "init"), ("containers", "app"))
        for each in wanted.get(key) or ()
    ]
    expected = layout(containers, case.has_sizes)
    if got == expected:
        return None
    codes = sorted({each["code"] for each in plan["findings"]})
    ours, theirs = (
        [c for c in a if c not in b] or a for a, b in ((got, expected), (expected, got))
    )
    return f"  {case.name} {codes}\n    podsize:  {spelt(ours)}\n    upstream: {spelt(theirs)}"


def spelt(containers: Layout) -> str:
    return ", ".join(
        " ".join([f"{name}:{kind}", *(str(sizes[slot]) for slot in sorted(sizes))])
        for name, kind, sizes in containers
    )


def main() -> None:
    for read, root in zip((istio, linkerd, opentelemetry), sys.argv[1:], strict=True):
        results = [miss(case) for case in read(Path(root))]
        print(f"{read.__name__}: {results.count(None)} of {len(results)}")
        print(*filter(None, results), sep="\n")


if __name__ == "__main__":
    main()
