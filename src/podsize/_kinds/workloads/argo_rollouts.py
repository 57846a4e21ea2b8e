"""Argo's Rollout."""

from podsize._kinds.reading.counts import FULL_COPY, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template
from podsize._kinds.workloads.builtin import MAIN
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.workload import RollingUpdate, Workload
from podsize._model.values.keys import Key


def rollout(manifest: Manifest, root: Field) -> Workload:
    spec = root["spec"]
    scale, reference = read_scale(spec, _rolling_update(spec["strategy"])), spec["workloadRef"]
    if not reference.mapping():
        return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)
    group = group_of(reference["apiVersion"].text("apps/v1"))
    kind, name = reference["kind"].text("Deployment"), reference["name"].required().text()
    return Workload(
        manifest, (), scale, template_from=Key(group, kind, manifest.key.namespace, name)
    )


def _rolling_update(strategy: Field) -> RollingUpdate:
    canary = strategy["canary"]
    # Both keep the whole old version running until the whole new one is ready.
    if strategy["blueGreen"] or (
        canary["trafficRouting"] and not canary["dynamicStableScale"].flag()
    ):
        return FULL_COPY
    return read_rolling_update(canary)
