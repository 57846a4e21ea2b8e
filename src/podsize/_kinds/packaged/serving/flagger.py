"""Flagger's Canary, which runs a copy of its target and starts the target only to try a change."""

from msgspec.structs import replace

from podsize._kinds import builtin
from podsize._kinds.autoscalers import Horizontal, read_autoscalers
from podsize._kinds.described.owned import pods_of
from podsize._kinds.kind import Kind, Lookup
from podsize._kinds.reading.counts import with_surge
from podsize._kinds.reading.pods import report_template_not_given
from podsize._kinds.shapes import keep
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import Owned
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Counts

_TARGETS = {"Deployment": builtin.deployment, "DaemonSet": builtin.daemon_set}
_SCALERS = {"HorizontalPodAutoscaler": "autoscaling", "ScaledObject": "keda.sh"}


def canary(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    spec = root["spec"]
    reference = spec["targetRef"].required()
    kind, name = reference["kind"].text("Deployment"), reference["name"].required().text()
    if kind not in _TARGETS or group_of(reference["apiVersion"].text("apps/v1")) != "apps":
        return Workload(manifest, ())  # For a Service it only shifts traffic.
    key = Key("apps", kind, manifest.key.namespace, name)
    target = lookup(key)
    if target is None:
        report_template_not_given(root, key)
        return Workload(manifest, (), complete=False)
    copied = _TARGETS[kind](manifest, target, lookup)
    pod_set = replace(copied.pod_sets[0], holder=key)
    # In a cluster the target is at zero, and the primary has the count.
    primary = lookup.find(key._replace(name=f"{name}-primary"))
    running = primary.root()["spec"]["replicas"].count(1) if primary else 1
    replicas = copied.scale.replicas or running
    scale = replace(copied.scale, replicas=replicas, path=None, autoscalable=False)
    if scaled := _autoscaled(spec["autoscalerRef"], key.namespace, replicas, lookup):
        pod_set = replace(pod_set, counts=with_surge(scaled, scale.rolling_update), scaled=False)
    return Workload(manifest, (pod_set,), scale, pod_prefixes=(name,), scales_down=key)


def _autoscaled(reference: Field, namespace: str, replicas: int, lookup: Lookup) -> Counts | None:
    kind = reference["kind"].text()
    found = lookup.find(Key(_SCALERS.get(kind, ""), kind, namespace, reference["name"].text()))
    for each in read_autoscalers([found] if found else []):
        if isinstance(each, Horizontal) and each.autoscaler:
            own = reference["primaryScalerReplicas"]
            most = own["maxReplicas"].count(each.autoscaler.max_replicas)
            least = min(own["minReplicas"].count(each.autoscaler.min_replicas), most)
            return Counts(least, max(least, min(replicas, most)), most, most)
    return None


_FIELDS = keep(
    targetRef=keep("apiVersion", "kind", "name"),
    autoscalerRef=keep("kind", "name", primaryScalerReplicas=keep("minReplicas", "maxReplicas")),
)
_PODS = pods_of([Owned(kind, "{name}-primary") for kind in _TARGETS])

KINDS = (Kind("flagger.app", "Canary", canary, keep(spec=_FIELDS), _PODS),)
