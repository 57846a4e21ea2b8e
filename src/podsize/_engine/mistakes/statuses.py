"""What has happened to the running pods, beside the sizes that the release gives them."""

from collections.abc import Iterator, Sequence

from podsize._admission.remarks import about
from podsize._cluster.running.pods import PodTrouble
from podsize._cluster.state import ClusterState
from podsize._model.findings.codes import Usage, WhatRuns
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field, Reporter
from podsize._model.objects.pod import Container, Pod
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload
from podsize._model.values.amounts import MEMORY, human_amount
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of

_KILLED = 137


def status_findings(
    workloads: Sequence[PlannedWorkload], cluster: ClusterState
) -> Iterator[Finding]:
    """Yield one finding for each workload, container and cause."""
    planned = {each.key: each for each in workloads if each.pod_sets and each.replicas.max}
    alike: dict[tuple[Key, str, str], list[PodTrouble]] = {}
    for each in cluster.running.troubles:
        if owner := next((key for key in each.pods.owners if key in planned), None):
            alike.setdefault((owner, each.trouble.what, each.trouble.subject), []).append(each)
    for (key, what, _), found in alike.items():
        reporter = planned[key].workload.manifest.reporter()
        report = {"oom-kill": _oom_kill, "crash-loop": _crash_loop}.get(what, _eviction)
        pod_sets = {id(each): _pod_set_of(each, planned[key]) for each in found}
        for pod_set in planned[key].pod_sets:
            if own := [each for each in found if pod_sets[id(each)] is pod_set]:
                report(sorted(own, key=lambda each: -each.trouble.restarts), pod_set, reporter)
        yield from reporter.findings
    yield from _lost_pods(cluster)


def _pod_set_of(found: PodTrouble, workload: PlannedWorkload) -> PlannedPodSet:
    return max(workload.pod_sets, key=lambda pod_set: pod_set.likeness(found.pods.admission))


def _container(pod: Pod, name: str) -> Container | None:
    return next((each for each in pod.containers if each.name == name), None)


def _memory_limit(pod: Pod, name: str) -> int:
    """A container with no limit of its own is held to the pod's. 0 is no limit."""
    holders = filter(None, (_container(pod, name), pod.pod_level))
    return next((each.limits[MEMORY] for each in holders if each.limits.get(MEMORY)), 0)


def _pods(found: Sequence[PodTrouble]) -> str:
    others = f" and {counted(len(found) - 1, 'other')}" if found[1:] else ""
    return f"pod {found[0].name}{others}"


def _history(found: Sequence[PodTrouble]) -> str:
    restarts = sum(each.trouble.restarts for each in found)
    day = max(each.trouble.day for each in found)
    parts = [counted(restarts, "restart")] * bool(restarts) + [f"last on {day}"] * bool(day)
    return _pods(found) + (f" ({', '.join(parts)})" if parts else "")


def _oom_kill(found: Sequence[PodTrouble], pod_set: PlannedPodSet, reporter: Reporter) -> None:
    name, pod = found[0].trouble.subject, pod_set.admission.pod
    if (container := _container(pod, name)) is None:
        return
    limit, request = _memory_limit(pod, name), pod_set.admission.requests.get(MEMORY, 0)

    def is_mended(each: PodTrouble) -> bool:
        if then := _memory_limit(each.pods.admission.pod, name):
            return not limit or limit > then
        return request > each.pods.admission.requests.get(MEMORY, 0)

    if not (found := [each for each in found if not is_mended(each)]):
        return
    text = f"{container} was killed for lack of memory in {_history(found)}"
    if then := max(_memory_limit(each.pods.admission.pod, name) for each in found):
        now = "stays" if limit == then else f"falls to {human_amount(MEMORY, limit)}"
        text += f", at a limit of {human_amount(MEMORY, then)}, which {now}. Raise the limit."
    else:
        text += ". It had no limit, so its node ran out. Raise its request."
    path = container.path_of("limits" if then else "requests", MEMORY)
    path = () if pod_set.source.holder else path
    reporter.report(Usage.OOM_KILLED, path, about(pod_set.source, text), topic=(name,))


def _crash_loop(found: Sequence[PodTrouble], pod_set: PlannedPodSet, reporter: Reporter) -> None:
    name, code = found[0].trouble.subject, found[0].trouble.exit_code
    found = [each for each in found if each.pods.state == "live"]
    if not found or (container := _container(pod_set.admission.pod, name)) is None:
        return
    text = f"{container} keeps restarting in {_history(found)}"
    text += "." if code is None else f", with exit code {code}."
    if code == _KILLED:
        sizes = [f"{r} {human_amount(r, n)}" for r, n in sorted(container.limits.items())]
        limits = f" ({', '.join(sizes)})" if sizes else ""
        text += (
            f" A failed probe or a lack of memory kills it: check its probes and limits{limits}."
        )
    else:
        text += " Read its log with kubectl logs --previous."
    path = () if pod_set.source.holder else container.path
    reporter.report(Usage.RESTARTING, path, about(pod_set.source, text), topic=(name,))


def _eviction(found: Sequence[PodTrouble], pod_set: PlannedPodSet, reporter: Reporter) -> None:
    what, subject = found[0].trouble[:2]
    if what == "full-volume":
        text = _full_volume(subject, pod_set.admission.pod)
    else:
        is_limit = what == "over-limit"
        sides = (
            each.limits if is_limit else each.requests
            for each in (pod_set.admission, *(each.pods.admission for each in found))
        )
        now, *earlier = (side.get(subject, 0) for side in sides)
        found = [each for each, then in zip(found, earlier, strict=True) if now <= then]
        size = human_amount(subject, now) if now else "none"
        text = f"as its node ran low on {subject}. It requests {size}: raise that to what it uses."
        if is_limit:
            text = f"for passing its {subject} limit, which is {size}. Raise it." if now else ""
    if found and text:
        text = about(pod_set.source, f"the kubelet evicted {_pods(found)} {text}")
        path = () if pod_set.source.holder else pod_set.source.path
        reporter.report(WhatRuns.EVICTED, path, text, topic=(what, subject))


def _full_volume(name: str, pod: Pod) -> str:
    volumes = Field.quiet(dict(pod.spec))["volumes"].sequence()
    own = (each for each in volumes if dig(each, ("name",)) == name)
    size = next(filter(None, (dig(each, ("emptyDir", "sizeLimit")) for each in own)), None)
    now = f", which is now {size}" if size else ""
    return f"as volume {name} passed its sizeLimit{now}. Raise that, or write less."


def _lost_pods(cluster: ClusterState) -> Iterator[Finding]:
    lost = [pods for pods in cluster.running.lost if not cluster.given_keys.isdisjoint(pods.owners)]
    if lost:
        nodes, code = sorted({node for pods in lost for node in pods.nodes}), WhatRuns.NODE_DOWN
        down = f"nodes {some_of(nodes)} are" if nodes[1:] else f"node {nodes[0]} is"
        text = (
            f"{down} unreachable or not ready, so Kubernetes evicts "
            f"{counted(sum(pods.count for pods in lost), 'pod')} of "
            f"{some_of(str(pods.owners[-1]) for pods in lost)}. Their replacements need room."
        )
        yield Finding(code.slug, code.severity, text)
