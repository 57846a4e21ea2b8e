"""PersistentVolumeClaims, and the nodes that their volumes hold a pod to."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, filterfalse
from typing import Literal, NamedTuple

from podsize._cluster.group_kinds import CLAIM, STORAGE_CLASS, VOLUME
from podsize._cluster.running.pods import RunningPods
from podsize._cluster.scheduling.constraints import NodeTerm, read_node_terms
from podsize._cluster.scheduling.nodes import ZONE, NodeIndex
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import Requirement
from podsize._model.objects.workload import ClaimTemplate
from podsize._model.values.keys import GroupKind, Key

DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
TOPOLOGY_LABELS = (ZONE, "topology.kubernetes.io/region")

_SHARED_MODES = frozenset(("ReadWriteMany", "ReadOnlyMany"))
_ClaimName = tuple[str, str]


class Claim(NamedTuple):
    name: str
    access: Literal["pod", "node", "any"]
    """Whether one pod may use it at a time, the pods of one node, or any."""
    terms: tuple[NodeTerm, ...] | None
    """The nodes that can mount it match one of these. None for every node."""
    basis: Literal["known", "present-zone", "unknown"] = "known"


class Volumes:
    """Faults in these objects are left to the API server: they read as absent."""

    def __init__(
        self,
        manifests: Iterable[Manifest],
        running: Sequence[RunningPods],
        nodes: NodeIndex | None,
    ) -> None:
        """Of two manifests with one key the later counts, unless only the earlier is bound."""
        self._running, self._nodes = running, nodes
        self._objects: dict[GroupKind, dict[_ClaimName, Field]] = {
            kind: {} for kind in (CLAIM, VOLUME, STORAGE_CLASS)
        }
        for manifest in manifests:
            if (found := self._objects.get(manifest.key[:2])) is not None:
                earlier = found.get(manifest.key[2:])
                if not (earlier and _is_bound(earlier)):
                    found[manifest.key[2:]] = Field.quiet(manifest.data)

    @cached_property
    def _reserved(self) -> Mapping[_ClaimName, Field]:
        volumes = self._objects[VOLUME].values()
        references = ((v["spec"]["claimRef"], v) for v in volumes if not _is_released(v))
        return {(to["namespace"].text(), to["name"].text()): v for to, v in references if to}

    @cached_property
    def _mounted_on(self) -> Mapping[_ClaimName, set[str]]:
        found: dict[_ClaimName, set[str]] = {}
        for pods in self._running:
            for name in pods.claims:
                found.setdefault((pods.namespace, name), set()).update(pods.nodes)
        return found

    @cached_property
    def _numbered(self) -> Mapping[_ClaimName, set[int]]:
        found: dict[_ClaimName, set[int]] = {}
        for namespace, name in (*self._objects[CLAIM], *self._reserved):
            stem, ordinal = split_ordinal(name)
            if ordinal is not None:
                found.setdefault((namespace, stem), set()).add(ordinal)
        return found

    def ordinals(self, workload: Key, template: ClaimTemplate) -> set[int]:
        """Return the ordinals of a StatefulSet whose claims exist already."""
        return self._numbered.get((workload.namespace, f"{template.name}-{workload.name}"), set())

    def claim(
        self, namespace: str, name: str, template: ClaimTemplate | None = None, node: str = ""
    ) -> Claim:
        """Find a claim, or make it from `template`. `node` is where its pod runs now."""
        claim = self._objects[CLAIM].get((namespace, name))
        bound_to = claim["spec"]["volumeName"].text() if claim else ""
        volume = self._objects[VOLUME].get(("", bound_to)) or self._reserved.get((namespace, name))
        holder = claim or volume
        modes = {mode.text() for mode in holder["spec"]["accessModes"].items()} if holder else set()
        access = _access(modes)
        if volume:
            return Claim(name, access, _volume_terms(volume))
        if modes & _SHARED_MODES:
            return Claim(name, access, None)
        if zones := self._zones({node, *self._mounted_on.get((namespace, name), ())}):
            return Claim(name, access, (_term([Requirement(ZONE, "In", zones)]),), "present-zone")
        if claim and not bound_to:
            return Claim(name, access, self.class_terms(claim["spec"]["storageClassName"].text()))
        if template and not claim:
            return Claim(name, access, self.class_terms(template.storage_class))
        return Claim(name, access, None, "unknown")

    def _zones(self, names: Iterable[str]) -> tuple[str, ...]:
        index = self._nodes
        nodes = (index.nodes[n] for n in index.members(index.named(names))) if index else ()
        return tuple(sorted({node.labels[ZONE] for node in nodes if ZONE in node.labels}))

    @cached_property
    def default_classes(self) -> list[str]:
        return [key[1] for key, each in self._objects[STORAGE_CLASS].items() if _is_default(each)]

    def class_terms(self, name: str) -> tuple[NodeTerm, ...] | None:
        """Say where a new claim of a StorageClass can get a volume. No name means the default."""
        classes = self._objects[STORAGE_CLASS]
        name = name or next(iter(self.default_classes), "")
        if (found := classes.get(("", name))) is None:
            return None
        if found["provisioner"].text() == "kubernetes.io/no-provisioner":
            return self._free_volume_terms.get(name)
        topologies = found["allowedTopologies"].items()
        return (
            tuple(_term(map(_one_of, t["matchLabelExpressions"].items())) for t in topologies)
            or None
        )

    @cached_property
    def _free_volume_terms(self) -> Mapping[str, tuple[NodeTerm, ...]]:
        """Where each StorageClass has free volumes. It has no entry if any node can mount one."""
        found: dict[str, list[tuple[NodeTerm, ...]]] = {}
        for volume in filterfalse(_is_bound, self._objects[VOLUME].values()):
            name = volume["spec"]["storageClassName"].text()
            found.setdefault(name, []).append(_volume_terms(volume) or ())
        return {name: _merged(chain(*each)) for name, each in found.items() if all(each)}


def _merged(terms: Iterable[NodeTerm]) -> tuple[NodeTerm, ...]:
    """Local volumes have a term for each node. One term that lists the nodes means the same."""
    values: dict[str, set[str]] = {}
    others = []
    for term in terms:
        match term:
            case NodeTerm([Requirement(key, "In", listed)], []):
                values.setdefault(key, set()).update(listed)
            case _:
                others.append(term)
    rules = (Requirement(key, "In", tuple(sorted(listed))) for key, listed in values.items())
    return *(_term([rule]) for rule in rules), *others


def split_ordinal(name: str) -> tuple[str, int | None]:
    stem, _, end = name.rpartition("-")
    return stem, int(end) if end.isascii() and end.isdigit() and len(end) <= 10 else None


def _is_bound(claim_or_volume: Field) -> bool:
    return bool(claim_or_volume["spec"]["volumeName"].text() or claim_or_volume["spec"]["claimRef"])


def _is_released(volume: Field) -> bool:
    """Whether the volume's claim was deleted. A new claim of that name gets another volume."""
    return volume["status"]["phase"].text() in ("Released", "Failed")


def _is_default(storage_class: Field) -> bool:
    return storage_class["metadata"]["annotations"][DEFAULT_CLASS].text() == "true"


def _access(modes: set[str]) -> Literal["pod", "node", "any"]:
    return "pod" if "ReadWriteOncePod" in modes else "node" if modes == {"ReadWriteOnce"} else "any"


def _one_of(expression: Field) -> Requirement:
    values = tuple(value.text() for value in expression["values"].items())
    return Requirement(expression["key"].text(), "In", values)


def _term(rules: Iterable[Requirement]) -> NodeTerm:
    return NodeTerm(tuple(rules), ())


def _volume_terms(volume: Field) -> tuple[NodeTerm, ...] | None:
    if (terms := read_node_terms(volume["spec"]["nodeAffinity"]["required"])) is not None:
        return terms
    # Older volumes name their zones in a label. A node without that label is not held to it.
    labels = volume["metadata"]["labels"].texts()
    keys = [key for key in TOPOLOGY_LABELS if key in labels]
    inside = _term(Requirement(key, "In", tuple(labels[key].split("__"))) for key in keys)
    return (inside, _term(Requirement(key, "DoesNotExist") for key in keys)) if keys else None
