"""What the input arrives among: nodes, running pods, quotas, and what could not be listed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from podsize._admission.admit import admit
from podsize._admission.rules import AdmissionRules
from podsize._cluster.coverage import Listing
from podsize._cluster.group_kinds import (
    BUDGET,
    CLUSTER_QUOTA,
    DAEMON_SET,
    DEVICE_CLASS,
    NAMESPACE,
    NODE,
    NODE_POOL,
    POD,
    PRIORITY_CLASS,
    QUOTA,
    RUNTIME_CLASS,
)
from podsize._kinds.registry import kinds_with
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.objects.snapshot import is_coverage, read_coverage, server_version_in
from podsize._model.policy.spec import PolicySpec, Prices
from podsize._model.results.analysis import Admission
from podsize._model.values.amounts import is_extended
from podsize._model.values.keys import GroupKind, Key, namespace_key
from podsize._model.values.versions import DEFAULT_VERSION, KubeVersion

if TYPE_CHECKING:
    from podsize._cluster.budgets import Budgets
    from podsize._cluster.pools.pool import Pool
    from podsize._cluster.queues.inventory import Inventory
    from podsize._cluster.queues.kueue import Kueue
    from podsize._cluster.queues.reservations import Reservation
    from podsize._cluster.queues.volcano import Volcano
    from podsize._cluster.quotas.cluster_quotas import ClusterQuota
    from podsize._cluster.quotas.resource_quotas import Quota
    from podsize._cluster.running.owners import Owners
    from podsize._cluster.running.pods import Running
    from podsize._cluster.scheduling.nodes import NodeIndex
    from podsize._cluster.scheduling.volumes import Volumes

_IMPLICIT_DEVICES = "deviceclass.resource.kubernetes.io/"


class ClusterState:
    """Built once, before counting, and the same whatever is asked of it.

    Each part is a cached property, which reads its objects and imports its reader on first use:
    most runs have no cluster at all. A part's faults belong in `findings`.
    """

    def __init__(
        self,
        given: Sequence[Manifest],
        existing: Sequence[Manifest],
        policy: PolicySpec,
        kube_version: str | None = None,
        *,
        may_gain_classes: bool = False,
    ) -> None:
        """`may_gain_classes` tells that something which was not rendered may create a class."""
        reported = server_version_in(manifest.document for manifest in existing)
        spelt = kube_version or policy.kube_version or reported
        self.version = KubeVersion.parse(spelt) if spelt else DEFAULT_VERSION
        self.given = given
        self.existing: Mapping[Key, Manifest] = by_key(existing)
        """This includes the objects that the input replaces."""
        self.pools = policy.node_pools
        self.currency = (policy.prices or Prices()).currency
        self.kinds = kinds_with(policy.kinds)
        self.listing = Listing([read_coverage(m.document) for m in existing if is_coverage(m.data)])
        replaced = {manifest.key for manifest in given if manifest.named}
        places = {"", *(manifest.key.namespace for manifest in given)}
        staying = (
            manifest
            for key, manifest in self.existing.items()
            if key.namespace in places and key[:2] != POD and key not in replaced
        )
        self.manifests = [*given, *staying]
        """The input, and what stays in its namespaces or has no namespace. Pods are left out."""
        classes = (RUNTIME_CLASS, PRIORITY_CLASS) if existing else ()
        fully_known = (
            kind[1] for kind in classes if not (may_gain_classes or self.listing.missing(kind))
        )
        self.rules = AdmissionRules(self.manifests, fully_known, self.version)

    def objects(self, kind: GroupKind) -> Sequence[Manifest]:
        """Return the objects in `manifests` that have this kind."""
        return self._by_kind.get(kind, ())

    @cached_property
    def _by_kind(self) -> Mapping[GroupKind, Sequence[Manifest]]:
        found: dict[GroupKind, list[Manifest]] = {}
        for manifest in self.manifests:
            found.setdefault(manifest.key[:2], []).append(manifest)
        return found

    @cached_property
    def owners(self) -> Owners:
        from podsize._cluster.running.owners import Owners

        return Owners(self.existing, self.given, self.kinds)

    @cached_property
    def given_keys(self) -> frozenset[Key]:
        return frozenset(manifest.key for manifest in self.given)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to check the pods against."""
        has_nodes = self.pools or self.nodes or self.objects(NODE_POOL)
        return not (self.existing or has_nodes or self.quotas or self.cluster_quotas)

    @property
    def is_input_running(self) -> bool:
        """Whether the input is the cluster's own workloads."""
        pairs = ((self.existing.get(manifest.key), manifest) for manifest in self.given)
        return all(old is not None and old.document is new.document for old, new in pairs)

    @property
    def findings(self) -> list[Finding]:
        """The faults in nodes, running pods and quotas."""
        quotas = [quota for each in self.quotas.values() for quota in each]
        quotas += (each.quota for each in self.cluster_quotas)
        of_nodes = *self._nodes[1], *self._growing_pools[1]
        return [*of_nodes, *self.running.errors, *(f for q in quotas for f in q.findings)]

    @property
    def nodes(self) -> NodeIndex | None:
        """The given nodes, or None if there are none."""
        return self._nodes[0]

    @cached_property
    def _nodes(self) -> tuple[NodeIndex | None, list[Finding]]:
        if not (manifests := self.objects(NODE)):
            return None, []
        from podsize._cluster.scheduling.nodes import NodeIndex, read_node

        nodes, findings = [], list[Finding]()
        for manifest in manifests:
            root, running = manifest.root(), self.existing.get(manifest.key)
            nodes.append(read_node(manifest.key.name, root, running.root() if running else None))
            findings += root.reporter.findings
        return NodeIndex(sorted(nodes, key=lambda node: node.name)), findings

    @cached_property
    def pool_samples(self) -> NodeIndex:
        """One node of each pool."""
        from podsize._cluster.scheduling.nodes import NodeIndex, pool_node

        return NodeIndex([pool_node(pool, 1) for pool in self.pools])

    @property
    def growing_pools(self) -> Sequence[Pool]:
        """Whatever may add nodes, the preferred first."""
        return self._growing_pools[0]

    @cached_property
    def _growing_pools(self) -> tuple[list[Pool], list[Finding]]:
        # Without the Nodes, what Karpenter has and may add is not known.
        node_pools = () if self.listing.missing(NODE) else self.objects(NODE_POOL)
        if not (self.pools or node_pools or self.nodes):
            return [], []
        from podsize._cluster.pools.reading import read_pools

        return read_pools(self.pools, node_pools, self.existing, self.nodes, self.running.pods)

    def may_use_dra(self, resource: str) -> bool:
        """Whether a DeviceClass may serve a resource, which nodes then do not list."""
        if resource.startswith(_IMPLICIT_DEVICES) or resource in self._device_resources:
            return True
        is_hidden = is_extended(resource) and self.listing.missing(DEVICE_CLASS)
        nodes = self.nodes.nodes if is_hidden and self.nodes else ()
        return is_hidden and not any(resource in node.allocatable for node in nodes)

    @cached_property
    def _device_resources(self) -> set[str]:
        path = "spec", "extendedResourceName"
        return {str(dig(manifest.data, path)) for manifest in self.objects(DEVICE_CLASS)}

    def daemon_nodes(self, pod: Pod) -> int | None:
        """Count the nodes on which a DaemonSet runs this pod. Return None if none are known."""
        if not (self.nodes or self.pools):
            return None
        from podsize._cluster.scheduling.constraints import quiet_constraints

        index = self.nodes or self.pool_samples
        eligible = index.eligible(quiet_constraints(pod, "", daemon=True), daemon=True)
        if self.nodes:
            return eligible.bit_count()
        pools = (self.pools[number] for number in index.members(eligible))
        return sum(max(pool.least, 1) if pool.most is None else pool.most for pool in pools)

    @cached_property
    def quotas(self) -> Mapping[str, Sequence[Quota]]:
        """Each namespace's ResourceQuotas."""
        if not (manifests := self.objects(QUOTA)):
            return {}
        from podsize._cluster.quotas.resource_quotas import read_quota

        found: dict[str, list[Quota]] = {}
        for manifest in sorted(manifests, key=lambda m: m.key):
            quota = read_quota(manifest, self.existing.get(manifest.key))
            found.setdefault(manifest.key.namespace, []).append(quota)
        return found

    @cached_property
    def cluster_quotas(self) -> Sequence[ClusterQuota]:
        if not (manifests := self.objects(CLUSTER_QUOTA)):
            return ()
        from podsize._cluster.quotas.cluster_quotas import namespace_views, read_cluster_quota

        views = namespace_views(self.given, self.existing, self.listing.is_snapshot)
        ordered = sorted(manifests, key=lambda manifest: manifest.key)
        return [read_cluster_quota(m, self.existing.get(m.key), views) for m in ordered]

    @cached_property
    def queue_objects(self) -> Inventory:
        from podsize._cluster.queues.inventory import Inventory

        return Inventory(self.given, self.existing, self.listing)

    @cached_property
    def kueue(self) -> Kueue:
        from podsize._cluster.queues.kueue import Kueue

        return Kueue(self.queue_objects)

    @cached_property
    def volcano(self) -> Volcano:
        from podsize._cluster.queues.volcano import Volcano

        return Volcano(self.queue_objects)

    @cached_property
    def reservations(self) -> Sequence[Reservation]:
        """What Kueue has admitted, and what waits."""
        from podsize._cluster.queues.reservations import read_reservations

        return [*read_reservations(self.existing, self.owners)]

    def lists(self, kind: GroupKind, namespace: str = "") -> bool:
        """Whether `existing` is known to hold every object of a kind."""
        is_new = namespace and self.listing.covers(namespace) and self.lists(NAMESPACE)
        if is_new and namespace_key(namespace) not in self.existing:
            return True
        always = kind in self.kinds or kind == QUOTA
        return (always or self.listing.asked_for(kind)) and self.listing.listed(kind, namespace)

    @cached_property
    def running(self) -> Running:
        """Every pod that exists. If pods were not listed, their templates stand in for them."""
        from podsize._cluster.running.deletions import with_deletions
        from podsize._cluster.running.owners import outermost
        from podsize._cluster.running.pods import (
            PodReader,
            Running,
            pods_by_template,
            translate_quietly,
        )

        reader = PodReader(self.owners, self.rules)
        workloads = {m.key for m in self.given if m.named and m.key[:2] in self.kinds}
        pods, unsized = reader.read(self.existing, workloads), list(reader.unsized)
        if not self.listing.listed(POD):
            with_pods = {key for each in pods for key in each.owners}
            others = {key: manifest for key, manifest in self.existing.items() if key[:2] != POD}
            for manifest in outermost(others, self.kinds):
                namespace = manifest.key.namespace
                if manifest.key not in with_pods and not self.listing.listed(POD, namespace):
                    workload, sized = translate_quietly(manifest, self.kinds)
                    unsized += [] if sized else [manifest.key]
                    kind, rules = self.kinds[manifest.key[:2]], self.rules.of(namespace)
                    pods += pods_by_template(workload, kind, rules, self.daemon_nodes)
        pods, lost = with_deletions(pods, self.nodes.nodes if self.nodes else (), self.given)
        return Running(tuple(pods), tuple(unsized), tuple(reader.errors), reader.troubles, lost)

    @cached_property
    def has_comparing_tolerations(self) -> bool:
        """A running pod with such a toleration shows that the feature gate is on."""
        from podsize._cluster.scheduling.constraints import compares_taints

        return any(compares_taints(pods.admission.pod) for pods in self.running.pods)

    @cached_property
    def volumes(self) -> Volumes:
        from podsize._cluster.scheduling.volumes import Volumes

        return Volumes((*self.existing.values(), *self.given), self.running.pods, self.nodes)

    @cached_property
    def budgets(self) -> Budgets:
        """Every namespace's budgets. `lists(BUDGET, namespace)` says if none is missing."""
        from podsize._cluster.budgets import Budgets, read_budget

        found = {key: manifest for key, manifest in self.existing.items() if key[:2] == BUDGET}
        found |= {manifest.key: manifest for manifest in self.given if manifest.key[:2] == BUDGET}
        return Budgets(read_budget(manifest, manifest.root()) for manifest in found.values())

    def may_preempt(self, pod: Pod) -> bool:
        never = pod.spec.get("preemptionPolicy") == "Never"
        return not (never or str(pod.spec.get("priorityClassName")) in self._classes_that_wait)

    @cached_property
    def _classes_that_wait(self) -> set[str]:
        classes = self.objects(PRIORITY_CLASS)
        return {m.key.name for m in classes if m.data.get("preemptionPolicy") == "Never"}

    @cached_property
    def running_daemons(self) -> Sequence[tuple[Key, Admission]]:
        """Each running DaemonSet's pod, which every new node will get too."""
        from podsize._cluster.running.pods import translate_quietly

        found = []
        for key in sorted(k for k in self.existing if k[:2] == DAEMON_SET):
            workload, _ = translate_quietly(self.existing[key], self.kinds)
            if workload.pod_sets:
                found.append((key, admit(workload.pod_sets[0].pod, self.rules.of(key.namespace))))
        return found


def by_key(manifests: Iterable[Manifest]) -> dict[Key, Manifest]:
    """Objects that have only a `generateName` are numbered, so that none hides another."""
    found = {}
    for number, manifest in enumerate(manifests):
        key = manifest.key
        found[key if manifest.named else key._replace(name=f"{key.name}#{number}")] = manifest
    return found
