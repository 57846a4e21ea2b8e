"""Argo's Rollout."""

from msgspec.structs import replace

from podsize._kinds.kind import (
    Kind,
    Lookup,
)
from podsize._kinds.reading.counts import FULL_COPY, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template
from podsize._kinds.shapes import ROLLING_UPDATE, keep
from podsize._kinds.workloads.builtin import MAIN, replica_sets
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.workload import RollingUpdate, Workload
from podsize._model.values.keys import Key


def rollout(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    spec = root["spec"]
    scale, reference = read_scale(spec, _rolling_update(spec["strategy"])), spec["workloadRef"]
    if not reference.mapping():
        return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)
    group = group_of(reference["apiVersion"].text("apps/v1"))
    kind, name = reference["kind"].text("Deployment"), reference["name"].required().text()
    key = Key(group, kind, manifest.key.namespace, name)
    holder = lookup(key)
    if holder is None:
        text = f"its pods are those of {key}, which was not given, so the totals leave them out."
        root.report(Reading.TEMPLATE_NOT_FOUND, text + " Add it to the input.")
        return Workload(manifest, (), scale, complete=False)
    template = holder["template"] if kind == "PodTemplate" else holder["spec"]["template"]
    return Workload(manifest, (replace(read_template(MAIN, template), holder=key),), scale)


def _rolling_update(strategy: Field) -> RollingUpdate:
    canary = strategy["canary"]
    # Both keep the whole old version running until the whole new one is ready.
    if strategy["blueGreen"] or (
        canary["trafficRouting"] and not canary["dynamicStableScale"].flag()
    ):
        return FULL_COPY
    return read_rolling_update(canary)


_CANARY = keep("trafficRouting", "dynamicStableScale", **ROLLING_UPDATE)
_FIELDS = keep(
    "replicas",
    strategy=keep("blueGreen", canary=_CANARY),
    workloadRef=keep("apiVersion", "kind", "name"),
)

KINDS = (
    Kind(
        "argoproj.io",
        "Rollout",
        rollout,
        keep(spec=_FIELDS),
        replica_sets("rollouts-pod-template-hash"),
    ),
)
