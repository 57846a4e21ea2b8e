"""PodGroups for Volcano and scheduler-plugins: the ones that podsize makes."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.findings.codes import Gangs, Sizing
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Author, Edit
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import ANNOTATION_PREFIX, Manifest
from podsize._model.objects.workload import GangRule, PodSet, Workload
from podsize._model.results.analysis import Gang, PlannedPodSet
from podsize._model.values.amounts import format_amounts
from podsize._model.values.keys import Key, Path
from podsize._policy.annotations import GANG, ON_WORKLOAD
from podsize._policy.autoscaling.hpa import generated_metadata
from podsize._policy.catalog import Catalog
from podsize._policy.gangs.membership import SCHEDULERS, GangScheduler, groups_of

_ROLE: Path = ("annotations", "volcano.sh/task-spec")
_OWNER_KIND = f"{ANNOTATION_PREFIX}workload-kind"


class Grouped(Struct, frozen=True):
    gang: Gang | None
    edits: Sequence[Edit] = ()
    generated: tuple[Json, ...] = ()
    superseded: tuple[Manifest, ...] = ()


def group_pods(
    workload: Workload,
    pod_sets: Sequence[PlannedPodSet],
    gang: Gang | None,
    root: Field,
    catalog: Catalog,
    known: Mapping[Key, Manifest],
    claimed: set[Key],
) -> Grouped:
    """Give an annotated workload its PodGroup, and retire one that it no longer asks for.

    `claimed` collects the PodGroups of this run, as workloads of two kinds may share a name.
    """
    annotated = dig(root.value, (*ON_WORKLOAD, GANG)) is not None
    if not (annotated or known):
        return Grouped(gang)
    keys = [Key(s.group, "PodGroup", *workload.key[2:]) for s in SCHEDULERS.values()]
    ours = tuple(known[k] for k in keys if k in known and _made_for(known[k], workload))
    joined = {
        group.key for each in workload.pod_sets for group in groups_of(workload, each, root.value)
    }
    if not catalog.has_policy and any(manifest.key in joined for manifest in ours):
        return Grouped(gang and replace(gang, pod_group=workload.key.name))
    if not annotated or gang is None:
        return Grouped(gang, superseded=ours)
    annotation = root.at((*ON_WORKLOAD, GANG))
    if workload.gang and workload.gang.made_by_operator:
        text = "its operator makes the PodGroup when gang scheduling is on, so podsize adds none."
        annotation.report(Gangs.GANG_BY_OPERATOR, text)
        return Grouped(gang, _operator_settings(workload.gang, root, catalog), superseded=ours)
    if workload.manifest.is_helm_hook:
        text = f"a Helm hook gets no PodGroup, so {GANG} has no effect. Remove it."
        annotation.report(Sizing.IGNORED_ANNOTATION, text)
        return Grouped(None, superseded=ours)
    scheduler = SCHEDULERS[catalog.policy.gang.scheduler]
    key = Key(scheduler.group, "PodGroup", *workload.key[2:])
    members = [pod_set for pod_set in pod_sets if pod_set.name in gang.pods]
    name = catalog.policy.gang.scheduler_name or scheduler.default_name
    if key in claimed or (key in known and known[key] not in ours):
        obstacle: str | None = (
            f"{key} already exists, and podsize did not make it for this workload"
        )
    elif others := joined - {key}:
        obstacle = f"its pods already belong to {min(others)}"
    else:
        obstacle = _obstacle(workload, members, name)
    if obstacle:
        annotation.report(Gangs.GANG_CONFLICT, f"{obstacle}. Change that, or remove {GANG}.")
        return Grouped(gang)
    claimed.add(key)
    owner: Author = "policy" if catalog.has_policy else "annotation"
    edits = [
        Edit(path, value, owner)
        for pod_set in members
        for path, value in _membership(pod_set.source, scheduler, key.name, name)
        if dig(root.value, path) != value
    ]
    pod_group = _pod_group(workload, members, gang, catalog)
    return Grouped(replace(gang, pod_group=key.name), edits, (pod_group,), ours)


def _operator_settings(rule: GangRule, root: Field, catalog: Catalog) -> list[Edit]:
    settings = catalog.policy.gang
    pairs = (rule.queue_path, settings.queue), (rule.timeout_path, settings.timeout_seconds)
    return [
        Edit(path, value, "policy") for path, value in pairs if path and value and not root.at(path)
    ]


def _made_for(pod_group: Manifest, workload: Workload) -> bool:
    kind = dig(pod_group.data, (*ON_WORKLOAD, _OWNER_KIND), workload.key.kind)
    return pod_group.is_generated and bool(kind == workload.key.kind)


def _obstacle(workload: Workload, members: Sequence[PlannedPodSet], scheduler: str) -> str | None:
    if not workload.manifest.named or len(workload.key.name) > 63:
        return "a PodGroup takes its workload's name, which must be set and at most 63 characters"
    for pod_set in (member.source for member in members):
        if pod_set.metadata_path is None or pod_set.field_path("schedulerName") is None:
            return f"a {workload.key.kind} has no fields for its pods' scheduler and group"
        present = pod_set.pod.spec.get("schedulerName")
        if present and present not in (scheduler, "default-scheduler"):
            return f"its pods name the scheduler {present}, and the gang needs {scheduler}"
    return None


def _membership(
    pod_set: PodSet, scheduler: GangScheduler, group: str, scheduler_name: str
) -> Iterator[tuple[Path, str]]:
    metadata = pod_set.metadata_path or ()
    yield (*metadata, *scheduler.membership), group
    if scheduler is SCHEDULERS["volcano"]:
        yield (*metadata, *_ROLE), pod_set.name
    yield pod_set.field_path("schedulerName") or (), scheduler_name


def _pod_group(
    workload: Workload, members: Sequence[PlannedPodSet], gang: Gang, catalog: Catalog
) -> Json:
    settings = catalog.policy.gang
    scheduler = SCHEDULERS[settings.scheduler]
    spec: Json = {"minMember": gang.min_member, "minResources": format_amounts(gang.min_resources)}
    if settings.scheduler == "volcano":
        first = max(members, key=lambda pod_set: (pod_set.admission.priority, pod_set.name))
        spec["queue"] = settings.queue or "default"
        spec["priorityClassName"] = first.admission.pod.spec.get("priorityClassName")
    else:
        spec["scheduleTimeoutSeconds"] = settings.timeout_seconds
    namespace = dig(workload.manifest.data, ("metadata", "namespace"))
    metadata = generated_metadata(workload.key.name, namespace)
    return {
        "apiVersion": f"{scheduler.group}/{scheduler.version}",
        "kind": "PodGroup",
        "metadata": {**metadata, "annotations": {_OWNER_KIND: workload.key.kind}},
        "spec": {key: value for key, value in spec.items() if value},
    }
