"""The objects of the input that may make pods, and were not turned into any."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._kinds.catalog import WRAPPERS
from podsize._kinds.kind import Kinds
from podsize._kinds.unknown import unknown_cause
from podsize._model.objects.document import Document, dig
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.uncounted import Uncounted, not_counted, warnings_for
from podsize._policy.ignoring import without_ignored

_WRAPPER_KINDS = frozenset(kind for _, kind in WRAPPERS)


def may_make_pods(manifest: Manifest, kinds: Kinds) -> bool:
    kind = manifest.key[:2]
    return kind in kinds or kind in WRAPPERS or unknown_cause(manifest) is not None


def unopened_wrappers(
    documents: Iterable[Document], opened: Collection[Document], namespace: str, policy: PolicySpec
) -> Iterator[Uncounted]:
    for document in documents:
        kind = document.data.get("kind")
        if isinstance(kind, str) and kind in _WRAPPER_KINDS and document not in opened:
            manifest = identify(document, namespace)
            described = policy.templates | {(each.group, each.kind) for each in policy.kinds}
            if manifest.key[:2] in WRAPPERS and manifest.key[:2] not in described:
                is_local = kind in ("Subscription", "Template") and not _names_namespaces(manifest)
                namespaces = (manifest.key.namespace,) if is_local else None
                yield not_counted(manifest, *WRAPPERS[manifest.key[:2]], namespaces=namespaces)


def _names_namespaces(template: Manifest) -> bool:
    objects = template.data.get("objects")
    return isinstance(objects, list) and any(dig(o, ("metadata", "namespace")) for o in objects)


def uncounted_objects(
    cluster: ClusterState, workloads: Sequence[PlannedWorkload], policy: PolicySpec
) -> Iterator[Uncounted]:
    guessed = {(kind.group, kind.kind) for kind in policy.kinds if kind.count_unknown}
    for planned in workloads:
        manifest = planned.workload.manifest
        if not planned.workload.complete:
            yield _reported(manifest, "its pods are described in an object that was not given")
        elif guessed and manifest.key[:2] in guessed:
            cause = f"the policy does not say how many pods a {manifest.key.kind} has at most"
            way_out = "Give the kind's roles their counts, and remove countUnknown."
            yield not_counted(manifest, cause, way_out, namespaces=(manifest.key.namespace,))
    templates = policy.templates
    for manifest in cluster.given:
        kind = manifest.key[:2]
        if kind not in cluster.kinds and kind not in templates and (why := unknown_cause(manifest)):
            yield _reported(manifest, why)


def _reported(manifest: Manifest, cause: str) -> Uncounted:
    entry = not_counted(manifest, cause, "", namespaces=(manifest.key.namespace,))
    return replace(entry, is_reported=True)


def heeded(
    entries: Sequence[Uncounted], policy: PolicySpec, given: Sequence[Manifest]
) -> Sequence[Uncounted]:
    """Return the entries whose warning is not silenced. Call this before warnings are joined."""
    own = {finding: entry for entry in entries for finding in warnings_for([entry])}
    kept = without_ignored(own, policy.ignore, given) if own else ()
    return [own[finding] for finding in kept if finding in own]
