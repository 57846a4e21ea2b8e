"""Whether two versions of a workload make the same pods.

The API server fills defaults into a template and respells its quantities, so both are taken out
before comparing. A snapshot holds no images, commands or env values, so it holds a digest instead.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.workload import Workload
from podsize._model.values.amounts import parse_amount

DIGEST = "templateDigest"
"""The key in a snapshot's `metadata`."""

_TEMPLATE = ("spec", "template")
# No longer than a pod-template-hash label, so that it tells no more of env values than that does.
_DIGEST_LENGTH = 8
_DEFAULTS: Mapping[str, object] = {
    "defaultMode": 0o644,
    "divisor": "0",
    "dnsPolicy": "ClusterFirst",
    "expirationSeconds": 3600,
    "failureThreshold": 3,
    "hostPort": 0,
    "initialDelaySeconds": 0,
    "periodSeconds": 10,
    "protocol": "TCP",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "volumeMode": "Filesystem",
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "tty"), False),
}
_DEFAULTS_UNDER: Mapping[tuple[str, str], object] = {
    ("fieldRef", "apiVersion"): "v1",
    ("httpGet", "path"): "/",
    ("spec", "restartPolicy"): "Always",
}
_FREE_TEXT = ("annotations", "labels", "matchLabels", "nodeSelector", "volumeAttributes")
_QUANTITIES = ("limits", "overhead", "requests")
# `kubectl rollout restart` adds this, and applying the workload again leaves it there.
_RESTARTED = "kubectl.kubernetes.io/restartedAt"


def has_one_template(workload: Workload) -> bool:
    """Whether `spec.template` alone says when its pods are replaced."""
    return all(s.path == _TEMPLATE and s.spec_fields is None for s in workload.pod_sets)


def template_digest(data: Json, workload: Workload) -> str:
    """Hash the pod template. For an operator's kind, hash the whole spec but `replicas`."""
    subject = dig(data, _TEMPLATE if has_one_template(workload) else ("spec",))
    if isinstance(subject, dict):
        subject = {key: value for key, value in subject.items() if key != "replicas"}
    text = json.dumps(_plain(subject, ""), sort_keys=True, default=str)
    return sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def stored_digest(data: Json) -> object:
    return dig(data, ("metadata", DIGEST))


def _plain(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_plain(item, name) for item in value]
    if not isinstance(value, dict):
        return _amount(value) if name == "sizeLimit" else value
    if name in _FREE_TEXT:
        return {str(key): item or "" for key, item in value.items() if key != _RESTARTED}
    if name in _QUANTITIES:
        return {str(key): _amount(item) for key, item in value.items()}
    if "serviceAccount" in value:
        value = {"serviceAccountName": value["serviceAccount"], **value, "serviceAccount": None}
    entries = ((str(key), _plain(item, key)) for key, item in value.items())
    return {
        key: item
        for key, item in entries
        if item not in (None, "", [], {}) and item != _default(name, key, value)
    }


def _default(parent: str, key: str, siblings: Json) -> object:
    if key == "imagePullPolicy":
        name, _, digest = str(siblings.get("image")).partition("@")
        tag = name.rpartition("/")[2].partition(":")[2]
        return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
    return _DEFAULTS_UNDER.get((parent, key), _DEFAULTS.get(key))


def _amount(value: Any) -> Any:
    with suppress(InvalidValueError, TypeError):
        return parse_amount(value)
    return value
