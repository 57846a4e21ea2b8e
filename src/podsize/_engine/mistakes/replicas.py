"""A written `replicas` beside an autoscaler, and the apply that takes the field away."""

from collections.abc import Iterator, Mapping, Sequence

from podsize._cluster.running.applied import AppliedReplicas, applied_replicas
from podsize._cluster.state import ClusterState
from podsize._kinds.autoscalers import AUTOSCALER_SPECS, Horizontal, read_autoscalers
from podsize._model.findings.codes import Scaling
from podsize._model.findings.finding import Finding
from podsize._model.objects.applier import BY_HAND, Applier
from podsize._model.objects.document import Document, dig
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Autoscaler, Workload
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.values.keys import Key

_HANDOVER = (
    "apply a manifest with only the name and the running count, with kubectl apply --server-side "
    "--field-manager=handover --validate=false"
)
_FORGET = "run kubectl apply set-last-applied on the manifest without the field"
_LOOKUP = "let the template render the running count, which Helm's lookup function gives"


def written_counts(workloads: Sequence[PlannedWorkload]) -> dict[Key, int]:
    """Return the most replicas of each workload that writes the field."""
    return {each.key: each.replicas.max for each in workloads if each.workload.scale.path}


def replicas_findings(
    workloads: Sequence[PlannedWorkload],
    cluster: ClusterState,
    appliers: Mapping[Document, Applier],
    earlier: Mapping[Key, int] | None,
) -> Iterator[Finding]:
    """`earlier` holds the `written_counts` of a diff's old side."""
    scalers = read_autoscalers(m for k, m in cluster.existing.items() if k[:2] in AUTOSCALER_SPECS)
    scaled_now = {each.target.place for each in scalers if isinstance(each, Horizontal)}
    for planned in workloads:
        autoscaler, manifest = planned.autoscalers[0].autoscaler, planned.workload.manifest
        # In an object read back from a cluster, the field is the autoscaler's own doing.
        if autoscaler.source == "operator" or dig(manifest.data, ("metadata", "uid")):
            continue
        old = cluster.existing.get(planned.key)
        running = _translated(old, cluster) if old else None
        applied = applied_replicas(running) if running else None
        applier, root = appliers.get(manifest.document, BY_HAND), manifest.root()
        scale, safe_way = planned.workload.scale, _safe_way(applier, applied)
        if scale.path and _fights(scale.replicas, autoscaler):
            root.at(scale.path).invalid(
                f"is {scale.replicas}, so each apply overrides the count that autoscaler "
                f"{autoscaler.name} chose. Remove the field, but that apply drops the pods to 1. "
                f"To avoid it, {safe_way}.",
                Scaling.REPLICAS_FIGHT_HPA,
            )
        elif not scale.path and applied != "none":
            is_new = running is not None and planned.key[1:] not in scaled_now
            was_written = is_new if earlier is None else planned.key in earlier
            pods = running.scale.replicas if running else (earlier or {}).get(planned.key, 0)
            is_absent = not old and cluster.lists(planned.key[:2], planned.key.namespace)
            if (applied or was_written) and pods > scale.replicas and not is_absent:
                premise = "" if applied or earlier else "if the last apply set replicas, "
                text = (
                    f"{premise}removing replicas takes {'' if running else 'up to '}{pods:,} pods "
                    f"down to {scale.replicas} until autoscaler {autoscaler.name} acts. To avoid "
                    f"it, {safe_way}."
                )
                root["spec"].report(Scaling.REPLICAS_RESET, text)
        yield from root.reporter.findings


def _translated(running: Manifest, cluster: ClusterState) -> Workload:
    from podsize._cluster.running.pods import translate_quietly

    return translate_quietly(running, cluster.kinds)[0]


def _fights(replicas: int, autoscaler: Autoscaler) -> bool:
    return replicas > 0 and not autoscaler.min_replicas == autoscaler.max_replicas == replicas


def _safe_way(applier: Applier, applied: AppliedReplicas | None) -> str:
    """What the cluster shows goes before what the repository suggests."""
    if applied == "server-side" or (applied != "client-side" and applier.is_server_side):
        return f"first {_HANDOVER}"
    if applied == "client-side" or applier.tool == "argocd":
        return f"first {_FORGET}"
    if applier.tool == "helm":
        return f"{_LOOKUP}. If Helm applies server-side, you can instead first {_HANDOVER}"
    return f"first {_FORGET}. If you apply server-side, instead first {_HANDOVER}"
