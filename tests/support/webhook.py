"""The webhook's endpoints in this process, and pods as the API server hands them over."""

import asyncio
import base64
import copy
import json
from typing import NamedTuple

import httpx2

from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._policy.loading.documents import read_policy
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.reviewing.recommendations import Recommendations
from podsize._webhook.reviewing.review import WebhookConfig
from podsize._webhook.serving.app import Endpoints
from podsize._webhook.serving.metrics import Metrics

from support.builders import container, manifest, policy_data

GENERAL = {"name": "general", "default": True, "cpuPerGi": "250m", "memory": {"default": "1Gi"}}
MARK = "podsize.dev/patched"


def pod(*containers, annotations=None, metadata=None, **spec):
    spec = {"containers": list(containers) or [container()], **spec}
    made = manifest("v1", "Pod", "web", spec, annotations=annotations)
    made["metadata"].update(metadata or {})
    return made


def admission_review(obj, **fields):
    request = {
        "uid": "the-uid",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "operation": "CREATE",
        "namespace": "default",
        "object": obj,
        **fields,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def apply_patch(original, operations):
    """As strict as RFC 6902: a missing parent or target raises."""
    result = copy.deepcopy(original)
    for operation in operations:
        *steps, last = (
            step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/")[1:]
        )
        holder = result
        for step in steps:
            holder = holder[int(step) if isinstance(holder, list) else step]
        if operation["op"] != "add":
            del holder[int(last) if isinstance(holder, list) else last]
        if operation["op"] == "remove":
            continue
        if isinstance(holder, list):
            holder.insert(len(holder) if last == "-" else int(last), operation["value"])
        else:
            holder[last] = operation["value"]
    return result


class Answer(NamedTuple):
    response: dict
    patch: list
    pod: dict

    @property
    def warnings(self):
        return self.response.get("warnings", [])

    @property
    def codes(self):
        return [text.partition("[")[2].partition("]")[0] for text in self.warnings]

    def resources(self, index=0):
        return self.pod["spec"]["containers"][index].get("resources", {})


class Server:
    """`cluster` holds LimitRanges and classes. None is a server with no cluster."""

    def __init__(self, *classes, cluster=None, version=None, advice=(), enforce=False, **policy):
        spec = {"classes": list(classes), **policy} if classes or policy else None
        self.metrics = Metrics()
        self.config = WebhookConfig(
            spec and read_policy(Document(policy_data(**spec))),
            Recommendations(Field.root(Document({"all": list(advice)}))["all"].items()),
            ClusterView(cluster, version),
        )
        self._app = Endpoints(lambda: self.config, self.metrics, enforce=enforce).app()

    def request(self, method, path, **options):
        async def send():
            transport = httpx2.ASGITransport(self._app)
            async with httpx2.AsyncClient(transport=transport, base_url="https://podsize") as http:
                return await http.request(method, path, **options)

        return asyncio.run(send())

    def review(self, obj, **fields):
        reply = self.request("POST", "/mutate", json=admission_review(obj, **fields))
        assert reply.status_code == 200, reply.text
        response = reply.json()["response"]
        patch = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
        return Answer(response, patch, apply_patch(obj, patch))

    def count(self, outcome):
        return self.metrics.registry.get_sample_value("podsize_reviews_total", {"outcome": outcome})
