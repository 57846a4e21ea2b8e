"""Which Gateways of the Gateway API have pods of their own."""

import re

from podsize._kinds.kind import Lookup
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Key

GATEWAY = ("gateway.networking.k8s.io", "Gateway")
_NO_PODS = (
    r"cilium|traefik|^gke-|\.gke\.io/|^azure-|\.azure\.io/|\.k8s\.aws/|^(amazon|aws)-"
    r"|istio-remote|istio\.io/unmanaged|^kong$|/kic-gateway"
)
"""The controllers, and their usual classes, that use a cloud's balancer or pods that run anyway."""
_ENVOY = "envoy-gateway"


def gateway_namespaces(gateway: Manifest, lookup: Lookup) -> tuple[str, ...]:
    """Return the namespaces in which a Gateway may get pods."""
    spec = Field.quiet(gateway.data)["spec"]
    name = spec["gatewayClassName"].text()
    classes = (each for each in lookup.every(GATEWAY[0], "GatewayClass") if each.key.name == name)
    controllers = (Field.quiet(each.data)["spec"]["controllerName"].text() for each in classes)
    controller = next(controllers, "") or name
    if re.search(_NO_PODS, controller) or ("istio" in controller and _is_manual(spec)):
        return ()
    if "envoy" not in controller and controller != "eg":
        return (gateway.key.namespace,)
    # Envoy Gateway runs them beside itself, unless it is installed to do otherwise.
    own: list[Key] = [m.key for m in lookup.every("apps", "Deployment") if m.key.name == _ENVOY]
    return gateway.key.namespace, own[0].namespace if own else f"{_ENVOY}-system"


def _is_manual(spec: Field) -> bool:
    """Istio deploys nothing for a Gateway whose addresses name Services that exist."""
    addresses = spec["addresses"].items()
    return len(addresses) > 1 or any(each["type"].text() == "Hostname" for each in addresses)
