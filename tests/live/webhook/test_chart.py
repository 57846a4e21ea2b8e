"""The Helm chart against a real API server. With no kubelet, the test plays the pod's part."""

import base64
import json
import ssl
import subprocess

import httpx2
import pytest
import yaml

import podsize

from live.control_plane import eventually, program
from live.webhook_process import Webhook, mount
from support.builders import ROOT, policy_data, write_yaml
from support.webhook import GENERAL, MARK, pod

CHART = ROOT / "deploy" / "chart"
OPT_IN = {"podsize.dev/webhook": "enabled"}


def helm(*args, check=True):
    command = [program("helm"), *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0) == check, result.stderr
    return result.stdout + result.stderr


def rendered(*flags):
    return list(filter(None, yaml.safe_load_all(helm("template", "podsize", CHART, *flags))))


def test_the_chart_has_this_version_and_plans_cleanly():
    helm("lint", "--strict", CHART)
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == podsize.__version__
    assert not podsize.plan(rendered()).findings


def test_advice_for_review_stays_marked_and_is_applied_only_on_request(tmp_path):
    (tmp_path / "advice.json").write_text('{"recommendations": [{"change": "review"}]}')
    flags = "--set-file", f"recommendations={tmp_path / 'advice.json'}"
    plain, with_review = str(rendered(*flags)), str(rendered(*flags, "--set=includeReview=true"))
    assert '"change":"review"' in plain
    assert ("--include-review" in plain, "--include-review" in with_review) == (False, True)


@pytest.mark.parametrize("value", ["enfroce=true", "webhook.namespaceLabels=null", "policy.a=b"])
def test_a_wrong_value_is_refused(value):
    assert value[:6] in helm("template", CHART, "--set", value, check=False)


def test_with_cert_manager_the_webhook_and_the_pods_use_its_certificate(cluster):
    objects = rendered("--set", "certManager.enabled=true,enforce=true")
    by_name = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    hook = by_name["MutatingWebhookConfiguration", "podsize.default"]
    assert hook["metadata"]["annotations"] == {"cert-manager.io/inject-ca-from": "default/podsize"}
    certificate = by_name["Certificate", "podsize"]["spec"]
    assert certificate["dnsNames"] == ["podsize.default.svc"]
    assert ("Issuer", certificate["issuerRef"]["name"]) in by_name
    spec = by_name["Deployment", "podsize"]["spec"]["template"]["spec"]
    assert spec["volumes"][0]["secret"]["secretName"] == certificate["secretName"]
    assert "--enforce" in spec["containers"][0]["args"]
    for each in objects:
        if not each["apiVersion"].startswith("cert-manager.io/"):
            assert cluster.post(each, dry_run=True).is_success


def test_an_installed_release_serves_the_namespaces_that_opt_in(cluster, tmp_path):
    home = cluster.new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    policy = write_yaml(tmp_path / "policy.yaml", policy_data(classes=[GENERAL]))
    install = ["upgrade", "--install", "podsize", CHART, "-n", home, f"--set-file=policy={policy}"]

    def get(name):
        return json.loads(cluster.kubectl("get", name, "-n", home, "-o", "json"))

    helm(*install, "--kubeconfig", cluster.kubeconfig)
    secret = get("secret/podsize-tls")["data"]
    helm(*install, "--kubeconfig", cluster.kubeconfig)
    assert get("secret/podsize-tls")["data"] == secret
    eventually(lambda: len(cluster.list("v1", "Pod", home)) == 2)

    token = cluster.kubectl("create", "token", "podsize", "-n", home).strip()
    args = get("deployment/podsize")["spec"]["template"]["spec"]["containers"][0]["args"]
    files = [arg.replace("/etc/podsize/", "") for arg in args if "/etc/podsize/" in arg]
    kubeconfig = cluster.write_kubeconfig("podsize", {"token": token})
    webhook = Webhook(tmp_path, *files, kubeconfig=kubeconfig)
    mount(tmp_path / "config", get("configmap/podsize")["data"])
    name = f"mutatingwebhookconfiguration/podsize.{home}"
    bundle = get(name)["webhooks"][0]["clientConfig"]["caBundle"]
    with webhook.start():
        # The Service has no endpoints here, so only the address differs from the chart's.
        local = webhook.registration("local")["webhooks"][0]["clientConfig"]
        patch = [{"op": "replace", "path": "/webhooks/0/clientConfig", "value": local}]
        cluster.kubectl("patch", name, "--type=json", "-p", json.dumps(patch))
        check_namespaces(cluster, home)
        mount(tmp_path / "tls", {k: base64.b64decode(v).decode() for k, v in secret.items()})
        eventually(lambda: is_trusted(webhook, bundle, f"podsize.{home}.svc"))
    assert {line["level"] for line in webhook.log()} == {"info"}


def check_namespaces(cluster, home):
    def patched(namespace):
        response = cluster.post(pod(), namespace, dry_run=True)
        assert response.is_success, response.text
        return MARK in response.text

    for namespace in (home, "kube-system"):
        labels = ["podsize.dev/webhook=enabled", "pod-security.kubernetes.io/enforce-"]
        cluster.kubectl("label", "namespace", namespace, *labels)
    opted_in = cluster.new_namespace(OPT_IN)
    eventually(lambda: patched(opted_in))
    assert not any(map(patched, (home, "kube-system", "default")))


def is_trusted(webhook, bundle, host):
    trust = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    with httpx2.Client(verify=trust, trust_env=False) as http:
        try:
            return http.get(f"{webhook.url}/healthz", extensions={"sni_hostname": host}).is_success
        except httpx2.ConnectError:
            return False
