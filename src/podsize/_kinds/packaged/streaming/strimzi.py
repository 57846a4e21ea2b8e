"""Strimzi's kinds: `strimzi.yaml`, and what a KafkaNodePool takes from its Kafka."""

from msgspec.structs import replace

from podsize._kinds.described.kinds import custom_kind, translate_described
from podsize._kinds.described.pods import on_labelled_nodes
from podsize._kinds.kind import Lookup
from podsize._kinds.owners.references import labels_of
from podsize._kinds.packaged.descriptions import descriptions
from podsize._kinds.reading.defaults import NO_SIZES, added, defaults_from
from podsize._kinds.reading.pods import assemble_pod, with_container
from podsize._kinds.shapes import keep, merged, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import OperatorSizes
from podsize._model.objects.resources import read_resources
from podsize._model.objects.workload import PodSet, Workload

_KAFKA, _POOL, _CONNECT = descriptions("streaming/strimzi.yaml")
_CLUSTER, _V1 = "strimzi.io/cluster", "kafka.strimzi.io/v1"


def kafka(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    workload, key = translate_described(_KAFKA, manifest, root, lookup), manifest.key
    if manifest.api_version == _V1 and (sized := root["spec"]["kafka"]["resources"]):
        complaint = f"is not in {_V1}, and sizes no broker. Move it to the KafkaNodePools."
        sized.invalid(complaint, Reading.OPERATOR_IGNORES)
    pools = (each for each in lookup.every(key.group, _POOL.kind) if each.key[2] == key.namespace)
    if any(pod_set.name == "kafka" for pod_set in workload.pod_sets) or any(
        labels_of(pool.data).get(_CLUSTER) == key.name for pool in pools
    ):
        return workload
    text = "its brokers are in KafkaNodePools, and none was given, so the totals leave them out."
    root.report(Reading.TEMPLATE_NOT_FOUND, f"{text} Add them to the input.")
    return replace(workload, complete=False)


def pool(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    cluster = root["metadata"]["labels"][_CLUSTER].text()
    owner = lookup.find(manifest.key._replace(kind=_KAFKA.kind, name=cluster))
    shared = owner.root()["spec"]["kafka"] if owner else Field(None, (), manifest.reporter())
    role = _POOL.roles[0]
    inherits = owner and owner.api_version != _V1
    sizes = read_resources(shared["resources"]) if inherits else NO_SIZES
    main = replace(role.operator_containers[0], defaults=defaults_from(sizes, "absent"))
    labels = {**role.labels, _CLUSTER: cluster, "strimzi.io/name": f"{cluster}-kafka"}
    described = replace(_POOL, roles=(replace(role, operator_containers=(main,), labels=labels),))
    workload = translate_described(described, manifest, root, lookup)
    if not workload.pod_sets:
        return workload
    nodes = workload.pod_sets[0]
    if not root["spec"]["template"]["pod"]:
        nodes = _inheriting(nodes, shared["template"]["pod"])
    is_broker = any(each.text() == "broker" for each in root["spec"]["roles"].items())
    node_port = any(each["type"].text() == "nodeport" for each in shared["listeners"].items())
    if is_broker:
        nodes = replace(
            nodes, pod=on_labelled_nodes(nodes.pod, shared["rack"]["topologyKey"].text())
        )
    if is_broker and (shared["rack"] or node_port):
        init = added("kafka-init", root["spec"], NO_SIZES, init=True)
        init = replace(init, operator=OperatorSizes(follows=main.name))
        nodes = with_container(nodes, init.following({main.name: nodes.pod.containers[0]}))
    return replace(workload, pod_sets=(nodes,), pod_prefixes=(f"{cluster}-{manifest.key.name}",))


def _inheriting(nodes: PodSet, template: Field) -> PodSet:
    """Give a pool's pods the `template.pod` of its Kafka."""
    placed = assemble_pod(template, [], only=_POOL.roles[0].pod_fields.names).spec
    labels, annotations = (template["metadata"][part].texts() for part in ("labels", "annotations"))
    if template.reporter.errors or not (placed or labels or annotations):
        return nodes
    pod = replace(nodes.pod, spec=placed, labels={**labels, **nodes.pod.labels})
    # A `template.pod` of its own would drop the Kafka's, so no edit may start one.
    return replace(
        nodes, pod=pod, field_paths=None, metadata_path=None, foreign_annotations=annotations
    )


_POOL_KIND = custom_kind(_POOL)
_POOL_FIELDS = keep(
    metadata=keep(labels=keep(_CLUSTER)), spec=keep(template=keep("pod"), roles=whole)
)

KINDS = (
    replace(custom_kind(_KAFKA), translation=kafka),
    replace(_POOL_KIND, translation=pool, fields=merged(_POOL_KIND.fields, _POOL_FIELDS)),
    custom_kind(_CONNECT),
)
