"""The planned workloads as Kueue gets them: pod sets that are admitted together or not at all."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.remarks import about
from podsize._cluster.group_kinds import POD
from podsize._cluster.queues.names import GROUP_LABEL, GROUP_SIZE, MIN_PARALLELISM, PRIORITY_LABEL
from podsize._cluster.running.owners import has_ended
from podsize._cluster.scheduling.constraints import Constraints, quiet_constraints
from podsize._cluster.state import ClusterState
from podsize._fit.queues.kueue.charges import charged_pod
from podsize._kinds.queueing import (
    QUEUE_LABEL,
    Queueing,
    default_queue,
    is_stored,
    namespaces_with_default,
)
from podsize._model.findings.codes import Queues
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Pod, pod_total
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload
from podsize._model.values.amounts import Amounts, human_amount
from podsize._model.values.keys import Key, Path
from podsize._model.values.scenarios import ONE
from podsize._model.wording import counted


class SubmittedPodSet(NamedTuple):
    planned: PlannedWorkload
    pod_set: PlannedPodSet


class Part(Struct, frozen=True):
    """One of Kueue's pod sets."""

    members: tuple[SubmittedPodSet, ...]
    """A part has several members only if they are alike Pods of one group."""
    pods: int
    pod: Pod
    charge: Amounts
    """Kueue charges this much for one pod."""
    constraints: Constraints

    @property
    def name(self) -> str:
        return self.members[0].pod_set.name


class Submission(Struct, frozen=True, eq=False):
    queue: str
    path: Path
    """The label that names the queue."""
    queueing: Queueing
    parts: tuple[Part, ...]
    copies: int = 1
    """How many of it there are, each admitted by itself."""
    least: int | None = None
    """The fewest pods that it may start with."""
    doubts: tuple[str, ...] = ()
    faults: tuple[Finding, ...] = ()
    """Why Kueue's webhook refuses it."""
    most_copies: int = 1
    """There are this many copies when the autoscaler is at its maximum."""

    @property
    def members(self) -> list[SubmittedPodSet]:
        return [member for part in self.parts for member in part.members]

    @property
    def first(self) -> SubmittedPodSet:
        return self.parts[0].members[0]

    @property
    def key(self) -> Key:
        return self.first.planned.key

    @property
    def namespace(self) -> str:
        return self.key.namespace

    @property
    def priority_class(self) -> str:
        own = self.queueing.label(self.first.planned.base, PRIORITY_LABEL)
        labels = self.parts[0].pod.labels if self.queueing.by_pod else {}
        return own or labels.get(PRIORITY_LABEL, "")


def submissions(cluster: ClusterState, workloads: Sequence[PlannedWorkload]) -> list[Submission]:
    """List them in the input's order. A group of Pods takes the place of its last Pod."""
    with_default = namespaces_with_default(cluster.manifests)
    found: dict[object, list[Submission]] = {}
    for planned in workloads:
        has_pods = any(pod_set.counts.rollout for pod_set in planned.pod_sets)
        if has_pods and not has_ended(planned.workload.manifest):
            # A snapshot keeps no uid of a Pod.
            old = cluster.existing.get(planned.key)
            is_running = old is not None and old.document is planned.workload.manifest.document
            for each in _of_workload(planned, cluster, frozenset() if is_running else with_default):
                group = planned.key[:2] == POD and each.parts[0].pod.labels.get(GROUP_LABEL)
                key = (each.namespace, group) if group else each
                found[key] = found.pop(key, [])
                found[key].append(each)
    return [_grouped(each) if type(key) is tuple else each[0] for key, each in found.items()]


def _of_workload(
    planned: PlannedWorkload, cluster: ClusterState, with_default: frozenset[str]
) -> Iterator[Submission]:
    def part(pod_set: PlannedPodSet, queueing: Queueing, pods: int) -> Part:
        pod = charged_pod(pod_set, queueing, cluster.rules.of(planned.key.namespace))
        constraints = quiet_constraints(pod, planned.key.namespace)
        return Part(
            (SubmittedPodSet(planned, pod_set),), pods, pod, pod_total(pod, "requests"), constraints
        )

    own, manifest = cluster.kinds[planned.key[:2]].queueing, planned.workload.manifest
    queue = own.local_queue(manifest, with_default) if own else ""
    if own and queue:
        pod_sets = sorted(planned.pod_sets, key=_as_written)
        counts = (s.source.counts if own.by_replica else s.counts for s in pod_sets)
        parts = tuple(part(s, own, n.declared) for s, n in zip(pod_sets, counts, strict=True))
        replicas, root = planned.replicas if own.by_replica else ONE, manifest.root()
        path, least = (*own.job, "metadata"), None
        if own.partial:
            least = _least(root, path, parts[0].pods, is_stored(manifest))
        if not is_stored(manifest):
            own.report_refused(root)
        yield Submission(
            queue,
            (*path, "labels", QUEUE_LABEL),
            own,
            parts,
            replicas.declared,
            least,
            faults=(*root.reporter.findings,),
            most_copies=replicas.max,
        )
        return
    by_pod = Queueing(ends=bool(own and own.ends), by_replica=True, by_pod=True)
    default = "" if own and own.by == "kueue" else default_queue(manifest, with_default)
    for pod_set in (each for each in planned.pod_sets if each.counts.declared):
        if queue := pod_set.admission.pod.labels.get(QUEUE_LABEL) or default:
            path = *(pod_set.source.metadata_path or ()), "labels", QUEUE_LABEL
            parts, pods = (part(pod_set, by_pod, 1),), pod_set.counts
            yield Submission(queue, path, by_pod, parts, pods.declared, most_copies=pods.max)


def _as_written(pod_set: PlannedPodSet) -> list[str]:
    """Kueue takes a list's pod sets in their order, and else a leader before its workers."""
    return [f"{step:09}" if isinstance(step, int) else step for step in pod_set.source.path]


def _least(root: Field, metadata: Path, pods: int, may_equal: bool) -> int | None:
    """Kueue lowers the parallelism of a Job that it admits in part, so a stored one `may_equal`."""
    path = *metadata, "annotations", MIN_PARALLELISM
    field = Field(dig(root.value, path), path, root.reporter)
    if not isinstance(field.value, str):
        return None
    if re.fullmatch(r"\+?[0-9]{1,10}", field.value) and 0 < int(field.value) < pods + may_equal:
        return int(field.value)
    text = f"must be a whole number above 0 and below the Job's {counted(pods, 'pod')}."
    field.invalid(text, Queues.INVALID_QUEUE)
    return None


def _grouped(pods: Sequence[Submission]) -> Submission:
    alike: dict[object, list[Part]] = {}
    for part in (each.parts[0] for each in pods):
        alike.setdefault((*sorted(part.charge.items()), part.constraints), []).append(part)
    parts = tuple(
        replace(same[0], members=tuple(part.members[0] for part in same), pods=len(same))
        for same in alike.values()
    )
    first = pods[0]
    size = dig(first.first.planned.base, ("metadata", "annotations", GROUP_SIZE))
    doubt = f"{counted(len(pods), 'Pod')} of its group were given, and {GROUP_SIZE} differs"
    doubts = () if size == str(len(pods)) else (doubt,)
    return Submission(first.queue, first.path, first.queueing, parts, doubts=doubts)


def charge_findings(part: Part, member: SubmittedPodSet) -> Iterator[Finding]:
    admission, charge = member.pod_set.admission, part.charge
    requests = admission.requests
    odd = [r for r in sorted({*requests, *charge}) if requests.get(r, 0) != charge.get(r, 0)]
    if not (odd and part.pods):
        return
    charged, real = (
        " and ".join(f"{human_amount(r, amounts.get(r, 0))} of {r}" for r in odd)
        for amounts in (charge, requests)
    )
    seen = {container.name for container in part.pod.containers}
    unseen = [container for container in admission.pod.containers if container.name not in seen]
    if unseen:
        why = f"It reads the template, which lacks the {' and '.join(map(str, unseen))}."
    else:
        why = "It fills in missing requests in another order than Kubernetes. Set the requests."
    source, reporter = member.pod_set.source, member.planned.workload.manifest.reporter()
    reporter.report(
        Queues.QUEUE_CHARGE_DIFFERS,
        () if source.holder else source.path,
        about(source, f"Kueue charges each pod {charged}, but each will request {real}. {why}"),
        "info" if unseen and all(container.operator for container in unseen) else None,
        topic=(source.name,),
    )
    yield from reporter.findings
