"""Pods that still exist, and that a controller is about to delete."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.running.pods import UNBOUND, RunningPods
from podsize._cluster.scheduling.constraints import Taint, quiet_constraints
from podsize._cluster.scheduling.nodes import Node
from podsize._kinds.autoscalers import VPA, Vertical, read_autoscalers
from podsize._model.objects.document import mappings_at
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


def with_deletions(
    groups: Iterable[RunningPods], nodes: Sequence[Node], given: Sequence[Manifest]
) -> tuple[list[RunningPods], list[RunningPods]]:
    """Mark such pods as terminating. Return all pods, and then those on nodes that are down."""
    down = {node.name: Taint(node.down_taint, "", "NoExecute") for node in nodes if node.down_taint}
    scalers = read_autoscalers(manifest for manifest in given if manifest.key[:2] == VPA)
    capping = {a.target.place: a for a in scalers if isinstance(a, Vertical) and a.evicts}
    every, lost = [], []
    for pods in groups:
        leaving = _on_down_nodes(pods, down) if down else {}
        if leaving:
            lost.append(replace(pods, state="terminating", nodes=leaving))
        if capping and UNBOUND in pods.nodes and _is_over_cap(pods, capping):
            leaving = {**leaving, UNBOUND: pods.nodes[UNBOUND]}
        if not leaving:
            every.append(pods)
            continue
        every.append(replace(pods, state="terminating", nodes=leaving))
        if staying := {node: count for node, count in pods.nodes.items() if node not in leaving}:
            every.append(replace(pods, nodes=staying))
    return every, lost


def is_out_of_service(node: Node) -> bool:
    """Whether someone has vouched that the node is off, so that its pods are deleted for good."""
    return any(taint.key == _OUT_OF_SERVICE for taint in node.taints)


def _on_down_nodes(pods: RunningPods, down: Mapping[str, Taint]) -> dict[str, int]:
    """Only a toleration with no `tolerationSeconds` keeps a pod there, as a DaemonSet's does."""
    there = {node: count for node, count in pods.nodes.items() if node in down}
    if not there or pods.state == "finished" or pods.belong_to_their_nodes:
        return {}
    return {
        n: count for n, count in there.items() if not stays_despite(pods.admission.pod, down[n])
    }


def stays_despite(pod: Pod, taint: Taint) -> bool:
    """Whether a pod tolerates a `NoExecute` taint for ever."""
    tolerations = mappings_at(pod.spec, "tolerations")
    lasting = [each for each in tolerations if each.get("tolerationSeconds") is None]
    tolerating = replace(pod, spec={"tolerations": lasting})
    return bool(lasting) and quiet_constraints(tolerating, "").tolerates(taint)


def _is_over_cap(pods: RunningPods, capping: Mapping[tuple[str, str, str], Vertical]) -> bool:
    """A VPA's updater evicts a pending pod that asks for more than the input's `maxAllowed`."""
    return pods.state == "live" and any(
        vertical.capped(container.name, container.requests) != container.requests
        for owner in pods.owners
        if (vertical := capping.get(owner[1:]))
        for container in pods.admission.pod.containers
    )
