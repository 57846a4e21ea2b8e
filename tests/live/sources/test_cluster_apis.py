"""What a chart is told of a real cluster."""

import json
from pathlib import Path

from podsize._sources.helm.capabilities import Capabilities

from support.builders import manifest
from support.flux import chart, put, text

GROUP = "example.com"


def test_a_chart_sees_the_apis_of_the_cluster_and_of_its_snapshot(cli, cluster):
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"things.{GROUP}", spec)
    cluster.kubectl("apply", "-f", str(put("crd.yaml", crd).absolute()))
    cluster.kubectl("wait", "--for=condition=Established", f"crd/things.{GROUP}")
    chart()
    has = f'.Capabilities.APIVersions.Has "{GROUP}/v1/Thing"'
    text(
        "charts/web/templates/check.txt",
        f'{{{{ if not ({has}) }}}}{{{{ fail "no" }}}}{{{{ end }}}}',
    )
    access = "--kubeconfig", cluster.kubeconfig
    Path("snapshot.json").write_text(cli("snapshot", *access).out)
    assert cli("plan", "charts/web").status == 2
    assert "1 workload" in cli("plan", "charts/web", "--cluster", *access).out
    assert "1 workload" in cli("plan", "charts/web", "--existing", "snapshot.json").out

    coverage = json.loads(Path("snapshot.json").read_text())["items"][0]["spec"]
    built_in = {each for each in coverage["apiVersions"] if not each.startswith(GROUP)}
    known = Capabilities(coverage["kubeVersion"]).served()
    assert built_in == {each for each in known if each.count("/") == 1 and each[:3] != "v1/"}
