"""Targets for the small languages inside fields, with their seeds. run.py runs them."""

import json
import textwrap
from types import SimpleNamespace

import podsize
from podsize._injection.catalog import packaged
from podsize._injection.sizes import size_keys
from podsize._model.objects.document import place_of
from podsize._model.objects.manifest import identify
from podsize._sources.argocd.sets.application_set import GeneratedApplications
from podsize._sources.flux.specs import DataReference
from podsize._sources.flux.substitution import substitute
from podsize._sources.flux.values import ReleaseValues
from podsize._sources.helm.values.layers import WrittenValues
from podsize._sources.source import GivenObjects, RenderOptions
from podsize._system.files import read_documents
from podsize._yaml.source import TextFile

VARIABLES = {"a": "web-1.2/x", "b": "Größe é", "n": "3", "long": "ab" * 2000}
SIZE_KEYS = [key for injector in packaged() for key in size_keys(injector).values()]
SWITCHES = {
    "gke-gcsfuse/volumes": "true",
    "consul.hashicorp.com/connect-inject": "true",
    "dapr.io/enabled": "true",
    "linkerd.io/inject": "enabled",
    "vault.hashicorp.com/agent-inject": "true",
}
SET = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: a}\nspec:\n"
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: a}
spec: {values: {a: {b: [1, {c: 2}]}, d: x}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  values.yaml: |
"""


def planned(container: dict, *others: dict, **metadata: dict) -> None:
    container = {"name": "app", "resources": {"limits": {"memory": "1Gi"}}, **container}
    spec = {"containers": [container], "volumes": [{"name": "v", "configMap": {"name": "c"}}]}
    template = {"metadata": metadata, "spec": spec}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}}
    json.dumps(podsize.plan([{**job, "spec": {"template": template}}, *others]).to_dict())


def substitution(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert substitute(text.replace("$", "$$"), lambda *_: "") == text
    substitute(text, lambda name, _: VARIABLES.get(name, ""))


def templates(data: bytes) -> None:
    text = SET + textwrap.indent(data.decode(errors="replace"), "  ")
    source = GeneratedApplications(read_documents(TextFile("a", text))[0], RenderOptions()).read()
    for application in source.documents:
        place_of(application, ("spec", "source", "helm", "values"))


def runtime_flags(data: bytes) -> None:
    """The lines are an argument, two variables, and then a mounted file."""
    argument, first, second, file = (data.decode(errors="replace") + "\n" * 3).split("\n", 3)
    variables = [{"name": "GOMEMLIMIT", "value": first}, {"name": "OPTS", "value": second}]
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}
    container = {"args": [argument], "env": variables, "volumeMounts": [{"name": "v"}]}
    planned(container, {**config, "data": {"redis.conf": file}})


def size_annotations(data: bytes) -> None:
    """A line's first character chooses the annotation."""
    lines = filter(None, data.decode(errors="replace").split("\n"))
    sizes = {SIZE_KEYS[ord(line[0]) % len(SIZE_KEYS)]: line[1:] for line in lines}
    planned({}, annotations=SWITCHES | sizes, labels={"sidecar.istio.io/inject": "true"})


def values(data: bytes) -> None:
    """The first line is a `targetPath`, and the rest the text in the ConfigMap."""
    path, _, text = data.decode(errors="replace").partition("\n")
    file = RELEASE + textwrap.indent(text, "    ")
    release, config = (identify(each, "a") for each in read_documents(TextFile("a", file))[:2])
    around = SimpleNamespace(lookup=lambda _: config, source=GivenObjects([]))
    reference = DataReference("ConfigMap", "a", target_path=path)
    layers = ReleaseValues(release, [reference], around).layers
    for _, holder in WrittenValues(layers).by_path.values():
        _, line = place_of(holder.document, holder.path)
        assert 0 < line <= file.count("\n") + 1, "a value is said to be outside its file"


SEEDS = {
    substitution: [
        "${a} $a $${a} ${#b} ${x:=${n}} ${a:1:2} ${a^^} ${b,}",
        r"${a/./-} ${a//\//_} ${a/#web/x} ${a/%x/y} ${a##*-} ${a%.[0-9]*} ${long//a/${n}}",
    ],
    templates: [
        "generators: [list: {elements: [{a: x, values: {b: z}}]}]\n"
        "template: {metadata: {name: '{{a}}-{{ values.b }}'}, spec: {'{{a}}': [1]}}",
        "goTemplate: true\ngoTemplateOptions: [missingkey=error]\n"
        "generators:\n- matrix:\n    generators:\n"
        "    - list: {elements: [{a: x, b: [u, v], y2: '[{c: d}]'}]}\n"
        "    - list: {elementsYaml: '{{ .y2 }}'}\n  selector: {matchLabels: {a: x}}\n"
        "template: {metadata: {name: '{{ .a }}{{ index .b 1 }}'}, spec: {destination: {name: a}}}\n"
        "templatePatch: 'spec: {project: {{ .c }} }'",
    ],
    runtime_flags: [
        "$(OPTS) -XX:MaxHeapSize=2g\n900MiB\n-Xmx512m --max-old-space-size=4096\nmaxmemory 2gb",
        "${OPTS} --maxmemory 1mb\n\n-XX:InitialRAMPercentage=75.0 -XX:+AlwaysPreTouch",
    ],
    size_annotations: [
        "\n".join(f"{chr(65 + index)}{size}" for index in range(first, len(SIZE_KEYS), 3))
        for first, size in enumerate(("100m", "1.5Gi", "0"))
    ],
    values: [
        "\nreplicas: 2\nresources:\n  requests: &r {cpu: 1}\n  limits: *r\nlist:\n- a\n- |\n  b",
        "a.b[1].c\n{1,true,'x'}",
        "d.e\\.f\n512Mi",
    ],
}
