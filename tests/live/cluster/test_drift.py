"""`diff --live` against a real control plane, behind a stand-in injector."""

import json

from live.cluster.test_injection import LABELS, injector  # noqa: F401 (a fixture)
from live.control_plane import eventually
from support.builders import hpa, limit_range, write_yaml
from support.fit import app, as_kind, node, quota
from support.injection import web


def test_only_what_was_done_by_hand_is_drift(cli, cluster, tmp_path):
    def diff(*flags):
        return cli("diff", path, "--live", "-n", namespace, "--fail-on", "warning", *flags)

    def kubectl(*args):
        cluster.kubectl(*args, "-n", namespace)

    namespace = cluster.new_namespace(LABELS["istio"])
    reach = "--cluster", "--kubeconfig", cluster.kubeconfig
    bounds = limit_range(max={"cpu": "4", "memory": "4Gi"}, defaultRequest={"memory": "0.125Gi"})
    kubectl("apply", "-f", write_yaml(tmp_path / "bounds.yaml", bounds))
    # The injector gives the workload `agent` a container that podsize does not know.
    daemons = as_kind("DaemonSet", app("0.1", name="agent"))
    bare = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}}
    bare["spec"] = app("0.1")["spec"]["template"]["spec"]
    git = web(spec={"replicas": 1}), hpa(least=3), daemons, bare, bounds, quota({"pods": 20})
    path = write_yaml(tmp_path / "git.yaml", *git)
    for name in "ab":
        cluster.create(node(name, "64", "256Gi"))
    kubectl("apply", "-f", path)
    pods = eventually(lambda: len(p := cluster.list("v1", "Pod", namespace)) == 6 and p)
    assert "istio-proxy" in json.dumps(pods)
    assert diff(*reach)[:2] == (0, "No drift.\n")

    kubectl("set", "resources", "deployment/web", "--limits=memory=3Gi")
    kubectl("patch", "hpa/web", "-p", '{"spec": {"maxReplicas": 9}}')
    kubectl("create", "deployment", "debug", "--image=example.com/debug")
    snapshot = tmp_path / "cluster.json"
    snapshot.write_text(cli("snapshot", *reach[1:]).out)
    for source in (reach, ("--existing", snapshot)):
        result = diff(*source)
        assert result.status == 1
        assert "app limits.memory 3Gi → " in result.out
        assert "pods at max 9 → 5" in result.out
        assert "/debug\n  runs, and is not in Git" in result.out
        assert result.out.startswith("2 workloads drifted")

    kubectl("delete", "deployment/debug")
    kubectl("replace", "-f", write_yaml(tmp_path / "sync.yaml", *git[:2]))
    eventually(
        lambda: not any("debug" in str(p) for p in cluster.list("apps/v1", "ReplicaSet", namespace))
    )
    assert diff(*reach)[:2] == (0, "No drift.\n")
