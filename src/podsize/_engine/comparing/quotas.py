"""The quotas and LimitRanges that differ. They matter even where no workload is in the input."""

from collections.abc import Iterator

from podsize._engine.comparing.fields import changed_values, named_leaves
from podsize._model.objects.document import dig
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import QuotaChange
from podsize._model.values.keys import Key, Path

_BOUNDS_AT: dict[tuple[str, ...], Path] = {
    ("", "ResourceQuota"): ("spec",),
    ("", "LimitRange"): ("spec", "limits"),
    ("quota.openshift.io", "ClusterResourceQuota"): ("spec",),
    ("hnc.x-k8s.io", "HierarchicalResourceQuota"): ("spec",),
    ("kueue.x-k8s.io", "ClusterQueue"): ("spec",),
    ("kueue.x-k8s.io", "Cohort"): ("spec",),
    ("scheduling.volcano.sh", "Queue"): ("spec",),
    ("scheduling.x-k8s.io", "ElasticQuota"): ("spec",),
}


def quota_changes(old: Analysis, new: Analysis) -> Iterator[QuotaChange]:
    before, after = _bounds(old), _bounds(new)
    for key in sorted({*before, *after}, key=lambda key: (key.namespace, key)):
        was, now = before.get(key), after.get(key)
        if was == now:
            continue
        values = tuple(changed_values(dict(named_leaves(was)), dict(named_leaves(now))))
        if was is None or now is None:
            yield QuotaChange(key, "added" if was is None else "removed", values)
        elif values:
            yield QuotaChange(key, "changed", values)


def _bounds(analysis: Analysis) -> dict[Key, object]:
    return {
        manifest.key: dig(manifest.data, path) or {}
        for manifest in analysis.manifests
        if (path := _BOUNDS_AT.get(manifest.key[:2]))
    }
