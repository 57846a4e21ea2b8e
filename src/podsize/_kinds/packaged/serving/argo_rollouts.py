"""Argo's Rollout."""

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN, replica_sets
from podsize._kinds.kind import Kind, Lookup
from podsize._kinds.reading.counts import FULL_COPY, read_rolling_update, read_scale
from podsize._kinds.reading.pods import read_template, report_template_not_given
from podsize._kinds.shapes import ROLLING_UPDATE, keep
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.objects.workload import RollingUpdate, Share, Workload
from podsize._model.values.amounts import ceil_div
from podsize._model.values.keys import Key


def rollout(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    spec = root["spec"]
    rolling = _rolling_update(spec["strategy"])
    scale, reference = read_scale(spec, rolling), spec["workloadRef"]
    if not reference.mapping():
        return Workload(manifest, (read_template(MAIN, spec["template"]),), scale)
    group = group_of(reference["apiVersion"].text("apps/v1"))
    kind, name = reference["kind"].text("Deployment"), reference["name"].required().text()
    key = Key(group, kind, manifest.key.namespace, name)
    holder = lookup(key)
    if holder is None:
        report_template_not_given(root, key)
        return Workload(manifest, (), scale, complete=False)
    template = holder["template"] if kind == "PodTemplate" else holder["spec"]["template"]
    pod_sets = (replace(read_template(MAIN, template), holder=key),)
    if kind != "Deployment" or reference["scaleDown"].text() not in ("onsuccess", "progressively"):
        return Workload(manifest, pod_sets, scale)
    old_pods = holder["spec"]["replicas"].count(1)
    first = _Migrating(rolling.max_surge, rolling.max_unavailable, rolling, old_pods)
    return Workload(manifest, pod_sets, replace(scale, rolling_update=first), scales_down=key)


def _rolling_update(strategy: Field) -> RollingUpdate:
    canary, blue_green = strategy["canary"], strategy["blueGreen"]
    if blue_green:  # The whole old version runs until the whole new one is ready.
        return FULL_COPY
    if not canary["trafficRouting"]:
        return read_rolling_update(canary)
    total = canary["trafficRouting"]["maxTrafficWeight"].count(100, least=1)
    steps, weight, size = [], 0, None
    for step in canary["steps"].items():
        weight, scale = min(step["setWeight"].count(weight), total), step["setCanaryScale"]
        if scale["replicas"]:
            size = Share(scale["replicas"].count(0))
        elif scale["weight"]:
            size = Share(scale["weight"].count(0), percent=True)
        elif scale["matchTrafficWeight"].flag():
            size = None
        steps.append((weight, size or Share(weight, percent=True)))
    steps.append((total, Share(total, percent=True)))
    shrinks = canary["dynamicStableScale"].flag()
    return _Routed(FULL_COPY.max_surge, FULL_COPY.max_unavailable, tuple(steps), total, shrinks)


class _Routed(RollingUpdate, frozen=True):
    """A canary with traffic routing, which ignores `maxSurge`."""

    steps: tuple[tuple[int, Share], ...]
    """The canary's traffic weight and its size. Percentages are of `total`."""
    total: int
    stable_shrinks: bool

    def surge(self, replicas: int) -> int:
        def pods(weight: int) -> int:
            return ceil_div(replicas * weight, self.total)

        peak, routed = replicas, 0
        for weight, (size, percent) in self.steps:
            # The stable pods go only once the traffic has moved to the new ones.
            stable = pods(self.total - min(routed, weight)) if self.stable_shrinks else replicas
            peak, routed = max(peak, stable + (pods(size) if percent else size)), weight
        return peak - replicas


class _Migrating(RollingUpdate, frozen=True):
    """The first rollout runs beside the Deployment's pods, and later ones surge instead."""

    later: RollingUpdate
    old_pods: int

    def surge(self, replicas: int) -> int:
        return max(self.later.surge(replicas) - self.old_pods, 0)

    def unavailable(self, replicas: int) -> int:
        return self.later.unavailable(replicas)


_STEP = keep("setWeight", setCanaryScale=keep("replicas", "weight", "matchTrafficWeight"))
_CANARY = keep(
    "dynamicStableScale", trafficRouting=keep("maxTrafficWeight"), steps=_STEP, **ROLLING_UPDATE
)
_FIELDS = keep(
    "replicas",
    strategy=keep("blueGreen", canary=_CANARY),
    workloadRef=keep("apiVersion", "kind", "name", "scaleDown"),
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
