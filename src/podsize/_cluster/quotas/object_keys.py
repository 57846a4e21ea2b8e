"""The keys of a quota that count objects other than pods, and what each object is charged."""

from typing import Literal, NamedTuple

from podsize._cluster.group_kinds import CLAIM, SERVICE
from podsize._model.objects.fields import Field
from podsize._model.values.amounts import WHOLE, ceil_div
from podsize._model.values.keys import GroupKind

Measure = Literal["count", "storage", "node_ports", "load_balancers", "devices"]

_CLAIMS = "persistentvolumeclaims"
_BY_CLASS = ".storageclass.storage.k8s.io/"
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
NAMED_KEYS: dict[str, tuple[str, str, Measure]] = {
    "configmaps": ("", "configmaps", "count"),
    "openshift.io/imagestreams": ("image.openshift.io", "imagestreams", "count"),
    _CLAIMS: ("", _CLAIMS, "count"),
    "replicationcontrollers": ("", "replicationcontrollers", "count"),
    "requests.storage": ("", _CLAIMS, "storage"),
    "resourcequotas": ("", "resourcequotas", "count"),
    "secrets": ("", "secrets", "count"),
    "services": ("", "services", "count"),
    "services.loadbalancers": ("", "services", "load_balancers"),
    "services.nodeports": ("", "services", "node_ports"),
}


class QuotaObject(NamedTuple):
    """An object, as far as a quota goes. Amounts are in thousandths."""

    kind: GroupKind
    storage: int = 0
    storage_class: str | None = ""
    """It is None if the claim gets a default class that is not known."""
    attributes_class: str = ""
    node_ports: int = 0
    load_balancers: int = 0


class ObjectKey(NamedTuple):
    key: str
    group: str
    plural: str
    measure: Measure = "count"
    storage_class: str = ""

    def counts(self, kind: GroupKind) -> bool:
        """A manifest does not give its kind's plural, so any regular plural matches the key."""
        name = kind[1].lower()
        plurals = name, f"{name}s", f"{name}es", f"{name[:-1]}ies"
        return kind[0] == self.group and self.plural in plurals

    def charge(self, subject: QuotaObject) -> int:
        """A claim whose class is not known is charged as if it had this key's class."""
        if self.measure == "devices" or not self.counts(subject.kind):
            return 0
        if self.storage_class and subject.storage_class not in (None, self.storage_class):
            return 0
        return WHOLE if self.measure == "count" else int(getattr(subject, self.measure))

    def is_sure_of(self, subject: QuotaObject) -> bool:
        return not self.storage_class or subject.storage_class is not None


def parse_object_key(key: str) -> ObjectKey | None:
    if key in NAMED_KEYS:
        return ObjectKey(key, *NAMED_KEYS[key])
    if key.startswith("count/"):
        plural, _, group = key.removeprefix("count/").partition(".")
        return ObjectKey(key, group, plural)
    storage_class, _, rest = key.partition(_BY_CLASS)
    if rest in (_CLAIMS, "requests.storage"):
        return ObjectKey(key, *NAMED_KEYS[rest], storage_class)
    if key.endswith(".deviceclass.resource.k8s.io/devices") or key.startswith(
        "requests.deviceclass.resource.kubernetes.io/"
    ):
        return ObjectKey(key, "resource.k8s.io", "resourceclaims", "devices")
    return None


def read_object(kind: GroupKind, root: Field, default_class: str | None) -> QuotaObject:
    if kind == CLAIM:
        return _read_claim(root, default_class)
    return _read_service(root["spec"]) if kind == SERVICE else QuotaObject(kind)


def _read_claim(root: Field, default_class: str | None) -> QuotaObject:
    spec, status = root["spec"], root["status"]
    size = spec["resources"]["requests"]["storage"]
    asked = size.required().amount()
    if size and asked is not None and asked <= 0:
        size.expected("above zero")
    # While a volume is being resized, the larger size is charged.
    storage = max(asked or 0, status["allocatedResources"]["storage"].amount() or 0)
    named = root["metadata"]["annotations"][_BETA_CLASS] or spec["storageClassName"]
    return QuotaObject(
        CLAIM,
        ceil_div(storage, WHOLE) * WHOLE,
        named.text() if named else default_class,
        spec["volumeAttributesClassName"].text(),
    )


def _read_service(spec: Field) -> QuotaObject:
    kind = spec["type"].choice("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
    balanced = kind == "LoadBalancer"
    ports = spec["ports"].items() if balanced or kind == "NodePort" else []
    if balanced and not spec["allocateLoadBalancerNodePorts"].flag(True):
        ports = [port for port in ports if port["nodePort"].count(0)]
    return QuotaObject(SERVICE, node_ports=len(ports) * WHOLE, load_balancers=balanced * WHOLE)
