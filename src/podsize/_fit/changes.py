"""What applying a workload does to its running self."""

from collections.abc import Sequence
from typing import Literal

from podsize._cluster.running.pods import RunningPods
from podsize._cluster.running.templates import has_one_template, stored_digest, template_digest
from podsize._cluster.state import ClusterState
from podsize._model.objects.edits import apply_edits
from podsize._model.results.analysis import PlannedWorkload

TemplateChange = Literal["install", "unchanged", "changed", "assumed"]
"""`assumed` is played as a change, because podsize cannot tell."""


def change_of(
    workload: PlannedWorkload, live: Sequence[RunningPods], cluster: ClusterState
) -> TemplateChange:
    if not live:
        return "install"
    if workload.workload.scale.keeps_pods:
        return "unchanged"
    if (same := _has_same_template(workload, cluster)) is None:
        planned = [pod_set.admission.requests for pod_set in workload.pod_sets]
        return "assumed" if any(pods.admission.requests in planned for pods in live) else "changed"
    label = cluster.kinds[workload.key[:2]].pods.hash_label
    is_under_way = len({pods.admission.pod.labels.get(label) for pods in live}) > 1
    return "changed" if not same else "assumed" if is_under_way else "unchanged"


def _has_same_template(planned: PlannedWorkload, cluster: ClusterState) -> bool | None:
    workload, old = planned.workload, cluster.existing.get(planned.key)
    if old is None:
        return None
    is_itself = old.document is workload.manifest.document
    if any(pod_set.holder for pod_set in workload.pod_sets):
        return True if is_itself and not planned.edits else None
    new = apply_edits(planned.base, (edit for edit in planned.edits if edit.key is None))
    digest, stored = template_digest(new, workload), stored_digest(old.data)
    if stored and not (is_itself or stored_digest(new)):
        same = stored == digest
    elif stored or is_itself or not cluster.listing.is_snapshot:
        same = digest == template_digest(old.data, workload) and stored == stored_digest(new)
    else:
        # An older snapshot has neither the whole template nor its digest.
        return None
    # An operator's spec also differs by defaults that are not known here.
    return same if same or has_one_template(workload) else None
