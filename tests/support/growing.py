"""Small repositories that grow without end when their folder `c` is planned."""

import json
from functools import partial

from podsize._yaml.growth import TextGrowth

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  template:
    spec:
      containers:
        - name: app
          resources: {requests: {cpu: 100m, memory: 128Mi}}
"""
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME, namespace: shop}
spec:
  chart:
    spec:
      chart: ./charts/web
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
"""
KUSTOMIZATION = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps
"""
APPLICATION = {
    "apiVersion": "argoproj.io/v1alpha1",
    "kind": "Application",
    "metadata": {"name": "NAME", "namespace": "argocd"},
    "spec": {
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
        "source": {"repoURL": "https://example.com/deploy.git", "path": "charts/web"},
    },
}


def counter():
    return partial(TextGrowth().add, "a.yaml")


def chart(template="", name="web", more=""):
    return {
        f"charts/{name}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}",
        f"charts/{name}/templates/all.yaml": template,
    }


def aliases(first, levels, width=9, indent=""):
    uses = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * width)}]" for i in range(levels))
    return "".join(f"{indent}{line}\n" for line in (f"a0: &a0 {first}", *uses))


def aliased_releases(count, levels, width):
    release = RELEASE + "  values:\n" + aliases("x" * 100_000, levels, width, "    ")
    return chart() | {f"c/{i}.yaml": release.replace("NAME", f"r{i}") for i in range(count)}


def aliased_overlay():
    text = WEB.replace("NAME", "web") + aliases("[x, x, x]", 10)
    return {"c/kustomization.yaml": "resources: [web.yaml]\n", "c/web.yaml": text}


def aliased_resources(count):
    text = WEB + aliases("x" * 100_000, 1, 90)
    files = {f"{i}.yaml": text.replace("NAME", f"w{i}") for i in range(count)}
    files["kustomization.yaml"] = json.dumps({"resources": list(files)})
    return {f"c/{name}": text for name, text in files.items()}


def substituted(value, text, count):
    variables = f"  postBuild: {{substitute: {{A: {json.dumps(value)}}}}}\n"
    objects = (WEB.replace("NAME", f"w{i}") + f"note: {text}\n" for i in range(count))
    return {"c/a.yaml": KUSTOMIZATION + variables, "apps/all.yaml": "---\n".join(objects)}


def diamond(levels):
    files = {"c/a.yaml": RELEASE.replace("NAME", "web").replace("charts/web", "charts/c0")}
    for i in range(1, levels + 1):
        one = {"name": f"c{i}", "version": "1.0.0", "repository": f"file://../c{i}"}
        both = [one, one | {"alias": "b", "repository": f"file://../c{i}/"}]
        files |= chart(name=f"c{i - 1}", more=f"dependencies: {json.dumps(both)}\n")
    return files | chart(name=f"c{levels}")


def self_deploying(width, longest_name=53):
    """Each release deploys `width` more, with longer names. The last ones hold a Deployment."""
    inner = json.dumps(APPLICATION).replace("NAME", "{{ $.Release.Name }}{{ . }}")
    template = (
        f"{{{{ if lt (len .Release.Name) {longest_name} }}}}{{{{ range until {width} }}}}\n"
        f"---\n{inner}\n{{{{ end }}}}{{{{ else }}}}\n"
        + WEB.replace("NAME", '"{{ .Release.Name }}"')
        + "{{ end }}"
    )
    return chart(template) | {"c/a.yaml": json.dumps(APPLICATION).replace("NAME", "r")}


def application_sets(count, outer, inner, **more):
    first, second = (
        {"list": {"elements": [{key: str(i)} for i in range(size)]}}
        for key, size in (("a", outer), ("b", inner))
    )
    template = APPLICATION | {"metadata": {"name": "NAME-{{a}}-{{b}}"}}
    spec = {
        "generators": [{"matrix": {"generators": [first, second | more]}}],
        "template": template,
    }
    text = json.dumps(APPLICATION | {"kind": "ApplicationSet", "spec": spec})
    return chart() | {f"c/{i}.yaml": text.replace("NAME", f"s{i}") for i in range(count)}


IN_ONE_RUN = "limit of 64 MiB in one run"
REPOSITORIES = {
    "a long text under aliases": (lambda: aliased_releases(1, 5, 9), "limit of 100 times"),
    "aliases in many files": (lambda: aliased_releases(50, 1, 90), IN_ONE_RUN),
    "aliases in an overlay": (aliased_overlay, "limit of 100 times"),
    "aliases in many resources": (lambda: aliased_resources(50), IN_ONE_RUN),
    "a long variable, often": (lambda: substituted("x" * 10**5, "${A}" * 150, 300), IN_ONE_RUN),
    "a variable of many nodes": (
        lambda: substituted("x," * 1000, "a${A}" * 150, 300),
        IN_ONE_RUN,
    ),
    "trimming, often": (lambda: substituted("a" * 4096, "${A#*b}" * 100, 100), IN_ONE_RUN),
    "dependencies in a diamond": (lambda: diamond(22), "limit of 500 dependencies"),
    "a chart deploys itself twice": (lambda: self_deploying(2), "limit of 5 times"),
    "a chart deploys itself 100 times": (lambda: self_deploying(100), "limit of 5 times"),
    "200 sets of 4,900 Applications": (lambda: application_sets(200, 70, 70), IN_ONE_RUN),
    "a matrix that selects nothing": (
        lambda: application_sets(20, 1000, 1000, selector={"matchLabels": {"b": "none"}}),
        IN_ONE_RUN,
    ),
}
"""Each has a function that gives its files, and the words that refuse it."""
