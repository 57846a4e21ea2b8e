"""The rules of Kubernetes, Kyverno and Gatekeeper that can resize pods, and whom they match."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from podsize._injection.mutating import patches
from podsize._injection.selection import is_among
from podsize._kinds.kind import Labels, Lookup
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import Selector, matches, read_selector
from podsize._model.values.keys import GroupKind

_ADMISSION = "admissionregistration.k8s.io"
_NAME_LABEL = "kubernetes.io/metadata.name"
_MOST_LOOPS = 4
_KYVERNO_PATCHES = ("patchStrategicMerge", "patchesJson6902")


class MatchedPods(Struct, frozen=True):
    """One workload's pods, as a rule sees them. Labels that are not known are None."""

    kinds: frozenset[str]
    """The kinds, in lower case, of the pods, of all that makes them, and Namespace."""
    namespace: str
    namespace_labels: Labels | None
    labels: Labels | None


class MatchRule(Struct, frozen=True):
    """What a rule can match. What podsize does not read of it is taken to hold."""

    kinds: Sequence[str]
    """Patterns for kinds or resources."""
    namespaces: Sequence[str] = ()
    excluded: Sequence[str] = ()
    namespace_selector: Selector = ()
    selector: Selector = ()

    def may_match(self, pods: MatchedPods) -> bool:
        patterns = [each.lower().rpartition("/")[2] for each in self.kinds]
        kinds = {kind for kind in pods.kinds if is_among(kind, patterns) or f"{kind}s" in patterns}
        # A Namespace that was not given has its name as a label, and may have any other.
        is_given = pods.namespace_labels is not None
        known = tuple(r for r in self.namespace_selector if is_given or r.key == _NAME_LABEL)
        return bool(
            kinds
            and is_among(pods.namespace, self.namespaces or ["*"])
            and not is_among(pods.namespace, self.excluded)
            and matches(known, {**(pods.namespace_labels or {}), _NAME_LABEL: pods.namespace})
            and (kinds != {"pod"} or pods.labels is None or matches(self.selector, pods.labels))
        )


def _words(field: Field) -> list[str]:
    return [each.text() for each in field.items()]


def _selector(field: Field) -> Selector:
    """Leave out what has Kyverno's wildcards or variables."""
    rules = read_selector(field) or ()
    return tuple(r for r in rules if not set("*?{") & set("".join((r.key, *r.values))))


def _cel_rules(spec: Field, bindings: Sequence[Field]) -> Iterator[MatchRule]:
    parts = [*spec["variables"].items()]
    for mutation in spec["mutations"].items():
        parts += mutation["applyConfiguration"], mutation["jsonPatch"]
    if not any(patches.expression_resizes(each["expression"].text()) for each in parts):
        return
    own = spec["matchConstraints"]
    kinds = [name for rule in own["resourceRules"].items() for name in _words(rule["resources"])]
    for bound in bindings:
        namespaces, objects = (
            _selector(own[key]) + _selector(bound[key])
            for key in ("namespaceSelector", "objectSelector")
        )
        yield MatchRule(kinds, namespace_selector=namespaces, selector=objects)


def _admission_policy(manifest: Manifest, spec: Field, lookup: Lookup) -> Iterator[MatchRule]:
    """It does nothing without a binding."""
    every = lookup.every(_ADMISSION, "MutatingAdmissionPolicyBinding")
    specs = (Field.quiet(each.data)["spec"] for each in every)
    own = [s["matchResources"] for s in specs if s["policyName"].text() == manifest.key.name]
    return _cel_rules(spec, own)


def _kyverno_cel(_: Manifest, spec: Field, __: Lookup) -> Iterator[MatchRule]:
    return _cel_rules(spec, [Field.quiet({})])


def _kyverno(_: Manifest, spec: Field, __: Lookup) -> Iterator[MatchRule]:
    for rule in (each for each in spec["rules"].items() if _mutation_resizes(each["mutate"])):
        for target in rule["mutate"]["targets"].items():
            yield MatchRule([target["kind"].text()])
        match, exclude = rule["match"], rule["exclude"]
        excluded = [
            name
            for each in (exclude, *exclude["any"].items())
            if each.mapping().keys() == {"resources"}
            and each["resources"].mapping().keys() == {"namespaces"}
            for name in _words(each["resources"]["namespaces"])
        ]
        for each in (match, *match["any"].items(), *match["all"].items()):
            named = each["resources"]
            selectors = _selector(named["namespaceSelector"]), _selector(named["selector"])
            yield MatchRule(
                _words(named["kinds"]), _words(named["namespaces"]), excluded, *selectors
            )


def _mutation_resizes(mutate: Field, depth: int = 0) -> bool:
    loops = mutate["foreach"].items() if depth < _MOST_LOOPS else ()
    return (
        patches.merge_resizes(mutate["patchStrategicMerge"].value)
        or patches.pointers_resize(mutate["patchesJson6902"].text())
        or patches.switches_on(str([mutate[key].value for key in _KYVERNO_PATCHES]))
        or any(_mutation_resizes(each, depth + 1) for each in loops)
    )


def _gatekeeper(_: Manifest, spec: Field, __: Lookup) -> Iterator[MatchRule]:
    if patches.location_resizes(spec["location"].text()):
        match = spec["match"]
        yield MatchRule(
            [kind for each in spec["applyTo"].items() for kind in _words(each["kinds"])],
            _words(match["namespaces"]),
            _words(match["excludedNamespaces"]),
            _selector(match["namespaceSelector"]),
            _selector(match["labelSelector"]),
        )


def _pod_default(_: Manifest, spec: Field, __: Lookup) -> Iterator[MatchRule]:
    if spec["sidecars"].sequence() or spec["initContainers"].sequence():
        yield MatchRule(["Pod"], selector=_selector(spec["selector"]))


_READERS: Mapping[GroupKind, Callable[[Manifest, Field, Lookup], Iterator[MatchRule]]] = {
    (_ADMISSION, "MutatingAdmissionPolicy"): _admission_policy,
    ("kubeflow.org", "PodDefault"): _pod_default,
    ("kyverno.io", "ClusterPolicy"): _kyverno,
    ("kyverno.io", "Policy"): _kyverno,
    ("mutations.gatekeeper.sh", "Assign"): _gatekeeper,
    ("policies.kyverno.io", "MutatingPolicy"): _kyverno_cel,
    ("policies.kyverno.io", "NamespacedMutatingPolicy"): _kyverno_cel,
}
_NAMESPACED = ("NamespacedMutatingPolicy", "PodDefault", "Policy")


def resized_namespaces(
    manifest: Manifest, lookup: Lookup, workloads: Mapping[str, Sequence[MatchedPods]]
) -> tuple[str, ...]:
    """Return the namespaces in which the policy can change some workload's containers or sizes."""
    key = manifest.key
    rules = list(_READERS[key[:2]](manifest, Field.quiet(manifest.data)["spec"], lookup))

    def is_reached(namespace: str) -> bool:
        return any(rule.may_match(pods) for rule in rules for pods in workloads.get(namespace, ()))

    return tuple(
        filter(is_reached, [key.namespace] if key.kind in _NAMESPACED else sorted(workloads))
    )
