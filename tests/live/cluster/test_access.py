"""`--cluster` and `podsize snapshot` against a real API server."""

import json
import re
import shutil
import subprocess
import sys
import time
from base64 import b64encode

import pytest
import yaml

from podsize._clients.kubernetes import api as cluster_api
from podsize._clients.kubernetes import kubeconfig

from live.control_plane import ControlPlane, eventually, free_port, program
from support.builders import (
    ROOT,
    container,
    hpa,
    limit_range,
    manifest,
    message,
    template,
    write_yaml,
)
from support.fit import app, as_kind, node, problems, quota, verdicts

SECRET = "hunter2"
RBAC = "rbac.authorization.k8s.io/v1"


class CertificatePlane(ControlPlane):
    """It takes client.crt, which signs itself, for an administrator."""

    def _start(self, name, *flags):
        if name == "kube-apiserver":
            request = "req -x509 -newkey rsa:2048 -nodes -keyout client.key -out client.crt"
            command = [program("openssl"), *request.split(), "-subj", "/O=system:masters/CN=admin"]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
            flags = (*flags, "--client-ca-file=client.crt")
        super()._start(name, *flags)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with CertificatePlane(tmp_path_factory.mktemp("cluster")) as control_plane:
        yield control_plane


def chatty(name="app", cpu="500m"):
    env = [{"name": "PASSWORD", "value": SECRET}]
    return container(name, {"cpu": cpu}, env=env, command=["run", SECRET], args=[SECRET])


def web(replicas=2):
    found = app("500m", replicas, rolling=(), annotations={"example.com/note": SECRET})
    found["spec"]["template"]["spec"]["containers"] = [chatty()]
    found["spec"]["template"]["metadata"]["annotations"] = {"example.com/note": SECRET}
    return found


def ray_definition():
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "ray.io",
        "scope": "Namespaced",
        "names": {"kind": "RayCluster", "plural": "rayclusters"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "CustomResourceDefinition"
    return manifest("apiextensions.k8s.io/v1", kind, "rayclusters.ray.io", spec)


@pytest.fixture(scope="module")
def shop(cluster):
    job = {"template": template(chatty(cpu="100m"), restartPolicy="Never")}
    head = {"template": template(chatty()), "rayStartParams": {"redis-password": SECRET}}
    for each in (node("a"), node("b"), ray_definition(), manifest("v1", "Namespace", "shop")):
        cluster.create(each)
    for each in (
        limit_range(defaultRequest={"memory": "64Mi"}),
        manifest("v1", "Secret", "login", stringData={"password": SECRET}),
        as_kind("DaemonSet", app("100m", name="agent")),
        as_kind("StatefulSet", app("1", name="db"), replicas=1),
        manifest("batch/v1", "Job", "once", job),
        manifest("v1", "Pod", "bare", {"containers": [chatty(cpu="200m")]}),
        hpa(least=2, most=4),
    ):
        cluster.create(each, "shop")
    cluster.kubectl("apply", "-n", "shop", "-f", "-", stdin=json.dumps(web()))
    cluster.create(app("1", name="other"))
    ray = manifest("ray.io/v1", "RayCluster", "ray", {"headGroupSpec": head})
    eventually(lambda: cluster.post(ray, "default").is_success)
    eventually(lambda: sum("nodeName" in p["spec"] for p in cluster.list("v1", "Pod")) == 8)
    cluster.create(quota({"requests.cpu": "4", "pods": "20"}), "shop")
    eventually(lambda: cluster.list("v1", "ResourceQuota", "shop")[0]["status"])
    return cluster


@pytest.fixture
def plan(cli, shop, tmp_path):
    write_yaml(tmp_path / "web.yaml", web(3))

    def run(config, *args):
        """Plan live, and check that a snapshot gives the same."""
        result = cli("plan", *args, "--cluster", "--kubeconfig", config, "-o", "json")
        scope = ["-n", "shop"] if "-n" in args else []
        for form in ("json", "yaml"):
            taken = cli("snapshot", "--kubeconfig", config, *scope, "-o", form)
            (tmp_path / "snapshot").write_text(taken.out)
            assert cli("plan", *args, "--existing", "snapshot", "-o", "json") == result
        return result.json

    return run


def account(cluster, name, role):
    cluster.create(manifest("v1", "ServiceAccount", name), "shop")
    role = {**role, "metadata": {"name": name}}
    cluster.create(role, "shop")
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "shop"}]
    reference = {"apiGroup": RBAC.split("/")[0], "kind": role["kind"], "name": name}
    binding = manifest(RBAC, f"{role['kind']}Binding", name, subjects=subjects, roleRef=reference)
    cluster.create(binding, "shop")
    time.sleep(0.5)
    token = cluster.kubectl("create", "token", name, "-n", "shop").strip()
    return cluster.write_kubeconfig(name, {"token": token})


def documented_role():
    blocks = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/cluster.md").read_text(), re.S
    )
    return next(yaml.safe_load(block) for block in blocks if "kind: ClusterRole\n" in block)


def without(role, resource):
    rules = [
        {**r, "resources": [x for x in r["resources"] if x != resource]} for r in role["rules"]
    ]
    return {**role, "rules": rules}


def test_the_input_replaces_its_running_self(shop, plan):
    result = plan(shop.kubeconfig, "web.yaml", "-n", "shop")
    use = result["fit"]["quotas"][0]["keys"]["requests.cpu"]
    assert (use["others"], list(use["needed"].values())) == ("1500m", ["1", "1500m", "2", "2500m"])
    assert (verdicts(result, "quota"), verdicts(result, "nodes")) == ("yyyy", "yyyy")


def test_kubectl_get_gives_the_same(cli, shop, plan, tmp_path):
    expected = plan(shop.kubeconfig, "web.yaml", "-n", "shop")["fit"]
    for kinds in ("all", "pods,hpa", "deployments,hpa"):
        listed = shop.kubectl("get", f"{kinds},nodes,quota,limitranges", "-A", "-o", "yaml")
        (tmp_path / "got.yaml").write_text(listed)
        result = cli("plan", "web.yaml", "-n", "shop", "--existing", "got.yaml", "-o", "json")
        assert result.json["fit"] == expected


def test_with_no_path_it_plans_what_is_running(shop, plan):
    result = plan(shop.kubeconfig, "-n", "shop")
    assert [w["name"] for w in result["workloads"]] == ["agent", "bare", "db", "once", "web"]
    used = shop.list("v1", "ResourceQuota", "shop")[0]["status"]["used"]
    total = result["totals"]["declared"]
    assert (str(total["pods"]), total["requests"]["cpu"]) == (used["pods"], used["requests.cpu"])
    everywhere = plan(shop.kubeconfig)
    assert [w["name"] for w in everywhere["workloads"]][:2] == ["other", "ray"]
    assert verdicts(everywhere, "nodes")[1] == "y"


def test_a_snapshot_holds_no_secrets_and_paging_changes_nothing(cli, shop, monkeypatch):
    whole = cli("snapshot", "--kubeconfig", shop.kubeconfig)
    for word in (SECRET, "PASSWORD", "Secret", "last-applied", "managedFields", "example.com"):
        assert word not in whole.out
    assert (whole.json["kind"], whole.err) == ("List", "")
    monkeypatch.setattr(cluster_api, "PAGE_SIZE", 1)
    assert cli("snapshot", "--kubeconfig", shop.kubeconfig) == whole


def test_a_missing_class_is_an_error(shop, plan, tmp_path):
    write_yaml(tmp_path / "vm.yaml", app(pod={"runtimeClassName": "kata"}))
    found = plan(shop.kubeconfig, "vm.yaml")["findings"]
    assert [(f["code"], f["severity"]) for f in found] == [("missing-runtime-class", "error")]


def test_the_documented_role_is_enough_and_only_lists(shop, plan):
    role = documented_role()
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"list"}
    reader = account(shop, "reader", role)
    for args in (("web.yaml", "-n", "shop"), ("web.yaml",)):
        assert plan(reader, *args) == plan(shop.kubeconfig, *args)


@pytest.mark.parametrize(
    ("resource", "quota_verdicts", "node_verdicts"),
    [
        ("nodes", "yyyy", "????"),
        ("pods", "yyyy", "????"),
        ("resourcequotas", "????", "yyyy"),
        ("limitranges", "????", "????"),
    ],
)
def test_a_forbidden_list_names_the_permission(shop, plan, resource, quota_verdicts, node_verdicts):
    limited = account(shop, f"no-{resource}", without(documented_role(), resource))
    result = plan(limited, "web.yaml", "-n", "shop")
    assert (verdicts(result, "quota"), verdicts(result, "nodes")) == (quota_verdicts, node_verdicts)
    assert f"Grant the verb list on {resource}." in message(result, "not-listed")
    assert problems(result).count("not-listed") == 1


def test_a_role_in_one_namespace_decides_its_quota(shop, plan):
    tenant = account(shop, "tenant", {**documented_role(), "kind": "Role"})
    result = plan(tenant, "web.yaml", "-n", "shop")
    assert (verdicts(result, "quota"), verdicts(result, "nodes")) == ("yyyy", "????")
    assert (
        result["fit"]["quotas"] == plan(shop.kubeconfig, "web.yaml", "-n", "shop")["fit"]["quotas"]
    )


def test_an_exec_plugin_and_impersonation(cli, shop):
    script = (
        "import json, os; request = json.loads(os.environ['KUBERNETES_EXEC_INFO']);"
        "print(json.dumps({**request, 'status': {'token': os.environ['TOKEN']}}))"
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script],
        "env": [{"name": "TOKEN", "value": shop.token}],
    }
    config = shop.write_kubeconfig("exec", {"exec": plugin}, **{"tls-server-name": "kubernetes"})
    assert cli("snapshot", "--kubeconfig", config) == cli(
        "snapshot", "--kubeconfig", shop.kubeconfig
    )
    nobody = shop.write_kubeconfig("nobody", {"token": shop.token, "as": "nobody"})
    assert "listing pods is forbidden" in cli("snapshot", "--kubeconfig", nobody).err


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"certificate-authority": None, "insecure-skip-tls-verify": True},
        {
            "tls-server-name": "kubernetes",
            "disable-compression": True,
            "extensions": [
                {"name": "other", "extension": {"a": 1}},
                {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}},
            ],
        },
    ],
)
def test_an_exec_plugin_is_told_what_kubectl_tells_it(cli, shop, tmp_path, settings):
    script = (
        "import json, os, sys; told = os.environ['KUBERNETES_EXEC_INFO'];"
        "print(told.strip(), file=open(sys.argv[1], 'a'));"
        "print(json.dumps({**json.loads(told), 'status': {'token': sys.argv[2]}}))"
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script, str(tmp_path / "told"), shop.token],
        "provideClusterInfo": True,
        "interactiveMode": "Never",
    }
    config = shop.write_kubeconfig("told", {"exec": plugin}, **settings)
    shop.kubectl("--kubeconfig", config, "get", "--raw", "/version")
    assert cli("snapshot", "--kubeconfig", config).status == 0
    by_kubectl, by_podsize = map(json.loads, (tmp_path / "told").read_text().splitlines())
    assert by_podsize == by_kubectl


def test_a_client_certificate_in_files_inline_or_from_a_plugin(cli, shop):
    certificate, key = ((shop.folder / f"client.{end}").read_text() for end in ("crt", "key"))
    credential = {"status": {"clientCertificateData": certificate, "clientKeyData": key}}
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", f"print({json.dumps(credential)!r})"],
    }
    inline = {
        "client-certificate-data": b64encode(certificate.encode()).decode(),
        "client-key-data": b64encode(key.encode()).decode(),
    }
    files = {"client-certificate": "client.crt", "client-key": "client.key"}
    expected = cli("snapshot", "--kubeconfig", shop.kubeconfig)
    for user in (files, inline, {"exec": plugin}):
        assert cli("snapshot", "--kubeconfig", shop.write_kubeconfig("tls", user)) == expected
    mismatched = shop.write_kubeconfig("tls", {**files, "client-key": "accounts.key"})
    result = cli("snapshot", "--kubeconfig", mismatched)
    assert result.status == 2
    assert "the certificates of context local cannot be read" in result.err


def test_in_a_pod_it_uses_the_service_account(cli, shop, plan, tmp_path, monkeypatch):
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(shop.port))
    assert "the pod's service account cannot be read" in cli("snapshot").err
    config = json.loads(account(shop, "in-pod", documented_role()).read_text())
    (tmp_path / "token").write_text(config["users"][0]["user"]["token"])
    (tmp_path / "namespace").write_text("shop")
    shutil.copy(shop.ca, tmp_path / "ca.crt")
    result = cli("plan", "web.yaml", "--cluster", "-o", "json")
    assert result.json == plan(shop.kubeconfig, "web.yaml", "-n", "shop")


def test_faults_exit_2_with_the_cause(cli, shop):
    token = {"token": shop.token}
    faults = {
        "401 Unauthorized": ({"token": "expired"}, {}),
        "is not trusted": (token, {"certificate-authority": None}),
        "Hostname mismatch": (token, {"tls-server-name": "other.example.com"}),
        "Connection refused": (token, {"server": f"https://127.0.0.1:{free_port()}"}),
    }
    for cause, (user, server) in faults.items():
        config = shop.write_kubeconfig("faulty", user, **server)
        for command in (["snapshot"], ["plan", "--cluster"]):
            result = cli(*command, "--kubeconfig", config)
            assert (result.status, result.out) == (2, "")
            assert cause in result.err
            assert shop.token not in result.err
