"""OpenShift's ClusterResourceQuota: one quota over the namespaces that it selects."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from podsize._cluster.quotas.resource_quotas import Quota, read_quota_spec
from podsize._cluster.scheduling.constraints import NAMESPACE_NAME
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import Selector, equal_to, matches, read_selector
from podsize._model.values.keys import Key, namespace_key


class ClusterQuota(NamedTuple):
    quota: Quota
    namespaces: frozenset[str]
    undecided: frozenset[str]
    """The quota may or may not select these namespaces."""


class NamespaceView(NamedTuple):
    manifest: Manifest | None
    """It is None if the Namespace was not given."""
    is_given: bool
    has_annotations: bool
    """It is False for a Namespace from a snapshot, which drops annotations."""


class _Selection(NamedTuple):
    labels: Selector | None
    annotations: Selector


def namespace_views(
    given: Sequence[Manifest], existing: Mapping[Key, Manifest], is_snapshot: bool
) -> dict[str, NamespaceView]:
    """Describe every namespace that is known, or that the input has objects in."""
    views = {m.key.namespace: NamespaceView(None, False, False) for m in given if m.key.namespace}
    for key, manifest in existing.items():
        if key == namespace_key(key.name):
            views[key.name] = NamespaceView(manifest, False, not is_snapshot)
    for manifest in given:
        if (key := manifest.key) == namespace_key(key.name):
            views[key.name] = NamespaceView(manifest, True, not (is_snapshot and key in existing))
    return views


def read_cluster_quota(
    manifest: Manifest, running: Manifest | None, namespaces: Mapping[str, NamespaceView]
) -> ClusterQuota:
    root = manifest.root()
    selection = _read_selection(root["spec"]["selector"])
    if selection == (None, ()):
        root["spec"]["selector"].invalid("needs labels or annotations. Add one.")
    stored = Field.quiet(running.data if running else {})
    # The cluster's own answer holds as long as the selector stays.
    settled = stored["status"] and _read_selection(stored["spec"]["selector"]) == selection
    status = stored["status"] if settled else Field.quiet({})
    selected = {each["namespace"].text() for each in status["namespaces"].items()}
    undecided = set()
    for name, view in namespaces.items():
        if settled and not view.is_given:
            continue
        answer = _selects(selection, view, by_annotations=name in selected)
        # The annotations that a snapshot dropped had not matched, or the status would say so.
        if answer is None and not settled:
            undecided.add(name)
        if answer:
            selected.add(name)
        else:
            selected.discard(name)
    quota = read_quota_spec(
        manifest, root["spec"]["quota"], stored["spec"]["quota"], status["total"]["used"]
    )
    return ClusterQuota(quota, frozenset(selected), frozenset(undecided))


def _read_selection(selector: Field) -> _Selection:
    return _Selection(read_selector(selector["labels"]), equal_to(selector["annotations"].texts()))


def _selects(selection: _Selection, view: NamespaceView, *, by_annotations: bool) -> bool | None:
    """`by_annotations` means that the cluster matched the annotations, which an apply keeps."""
    if view.manifest is None:
        return None
    metadata = Field.quiet(view.manifest.data)["metadata"]
    labels = {**metadata["labels"].texts(), NAMESPACE_NAME: view.manifest.key.name}
    if not matches(selection.labels or (), labels):
        return False
    if by_annotations or matches(selection.annotations, metadata["annotations"].texts()):
        return True
    return False if view.has_annotations else None
