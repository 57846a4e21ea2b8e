"""Volcano's Job."""

from msgspec.structs import replace

from podsize._kinds.kind import Kind, Lookup, Pods, role_label
from podsize._kinds.queueing import Queueing
from podsize._kinds.reading.pods import read_template
from podsize._kinds.reading.roles import in_name_order, is_leader, roles_in
from podsize._kinds.shapes import keep
from podsize._model.findings.codes import Gangs
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import GangRole, GangRule, PodSet, Workload
from podsize._model.values.scenarios import Counts


def job(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec, pod_sets, roles = root["spec"], [], []
    priority_class = spec["priorityClassName"].text()
    for index, task in enumerate(roles_in(spec["tasks"])):
        name, replicas = task["name"].text(f"default{index}"), task["replicas"].count(0)
        partitions = task["partitionPolicy"]
        in_partitions = partitions["minPartitions"].count(0) * partitions["partitionSize"].count(0)
        least = task["minAvailable"].count(in_partitions or replicas)
        if least > replicas:
            complaint = f"is above the task's {replicas} replicas. Lower it."
            task["minAvailable"].invalid(complaint, Gangs.GANG_TOO_LARGE)
        pod_set = read_template(name, task["template"], Counts.fixed(replicas))
        pod_sets.append(_inheriting(pod_set, priority_class))
        roles.append(GangRole(name, replicas, is_leader(name), least))
    spec["queue"].text()
    # Volcano takes 0 for "not set".
    min_member = spec["minAvailable"].count(0) or sum(role.minimum for role in roles)
    gang = GangRule(
        tuple(roles),
        min_member,
        spec["minAvailable"].path,
        queue_path=spec["queue"].path,
        made_by_operator=True,
    )
    return Workload(manifest, in_name_order(pod_sets, root), gang=gang)


def _inheriting(pod_set: PodSet, priority_class: str) -> PodSet:
    pod = pod_set.pod
    if not priority_class or pod.spec.get("priorityClassName"):
        return pod_set
    return replace(
        pod_set, pod=replace(pod, spec={**pod.spec, "priorityClassName": priority_class})
    )


_TASK = keep(
    "name", "replicas", "minAvailable", partitionPolicy=keep("minPartitions", "partitionSize")
)
_FIELDS = keep("minAvailable", "priorityClassName", "queue", tasks=_TASK)
_PODS = Pods(role=role_label("volcano.sh/task-spec"))

KINDS = (
    Kind("batch.volcano.sh", "Job", job, keep(spec=_FIELDS), _PODS, queueing=Queueing("volcano")),
)
