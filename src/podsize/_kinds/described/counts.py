"""How many pods a role has."""

from podsize._kinds.described.places import PathOrigin
from podsize._kinds.reading.counts import job_pods, read_share
from podsize._model.objects.metrics import read_metrics, utilization
from podsize._model.objects.workload import Autoscaler, OperatorScaling, RollingUpdate, Share
from podsize._model.policy.custom_kinds import CustomRole
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.scenarios import Counts


def replicas_of(role: CustomRole, place: PathOrigin) -> Counts:
    """Count a role's replicas, without a rollout's surge."""
    count = role.replicas
    replicas = place[count].count(role.default_replicas) if isinstance(count, str) else count
    least_field, most_field = place[role.min_replicas], place[role.max_replicas]
    if role.hpa and not most_field:
        return Counts.fixed(replicas)
    least, unset = least_field.count(0), role.default_max_replicas
    most = most_field.count(max(replicas, least) if unset is None else unset)
    if least > most:
        least_field.expected(f"at most the maximum of {most}")
    declared = min(max(least, replicas), most)
    return Counts(min(least, most) if least_field else declared, declared, most, most)


def pods_per_replica(role: CustomRole, place: PathOrigin) -> Counts:
    shards = max(place[role.shards].count(1), 1)
    return Counts.fixed(shards * (job_pods(place[role.job]) if role.job else 1))


def rolling_update_of(role: CustomRole, place: PathOrigin) -> RollingUpdate | None:
    rollout = role.rollout
    if rollout is None or not place.allows(rollout):
        return None
    settings = place[rollout.settings]
    return RollingUpdate(
        read_share(settings["maxSurge"], _share(rollout.max_surge)),
        read_share(settings["maxUnavailable"], _share(rollout.max_unavailable)),
    )


def _share(value: int | str) -> Share:
    return Share(int(str(value).removesuffix("%")), str(value).endswith("%"))


def scaling_of(role: CustomRole, place: PathOrigin, replicas: Counts) -> OperatorScaling | None:
    hpa = role.hpa
    if hpa is None or not place[role.max_replicas]:
        return None
    targets = ((CPU, place[hpa.cpu]), (MEMORY, place[hpa.memory]))
    metrics = [utilization(name, field.count(1, least=1)) for name, field in targets if field]
    metrics += (item.value for item in read_metrics(place[hpa.metrics]))
    found = tuple(metrics) or (utilization(CPU, hpa.default_cpu),)
    return OperatorScaling(
        Autoscaler("operator", place.workload, replicas.min, replicas.max, found)
    )
