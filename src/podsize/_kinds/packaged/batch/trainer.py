"""Kubeflow Trainer's TrainJob, which runs the JobSet of its runtime."""

from msgspec.structs import replace

from podsize._kinds.kind import Child, Kind, Lookup, Pods, role_label
from podsize._kinds.queueing import SUSPENDED_JOB
from podsize._kinds.reading.counts import job_pods
from podsize._kinds.reading.defaults import defaults_from, with_defaults
from podsize._kinds.reading.patches import foreign
from podsize._kinds.reading.pods import container_from, read_template, report_template_not_given
from podsize._kinds.reading.roles import in_name_order, once_unless_suspended, roles_in
from podsize._kinds.shapes import JOB_COUNTS, POD_PATCH, keep, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Container
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Counts

_GROUP, _NODE = "trainer.kubeflow.org", "node"
_STEP = f"{_GROUP}/trainjob-ancestor-step"
_RUNTIMES = ("ClusterTrainingRuntime", "TrainingRuntime")


def train_job(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    spec = root["spec"]
    reference, scale = spec["runtimeRef"], once_unless_suspended(spec["suspend"])
    kind = reference["kind"].choice(*_RUNTIMES)
    namespace = manifest.key.namespace if kind == _RUNTIMES[1] else ""
    key = Key(_GROUP, kind, namespace, reference["name"].required().text())
    found = lookup.find(key)
    runtime = found.root()["spec"] if found else None
    pod_sets = _pod_sets(spec, runtime) if runtime else []
    if runtime and not runtime.reporter.errors:
        return Workload(manifest, in_name_order(pod_sets, root), scale)
    if found:
        text = f"its pods are those of {key}, which cannot be read, so the totals leave them out."
        reference.report(Reading.TEMPLATE_NOT_FOUND, text)
    else:
        report_template_not_given(reference, key)
    return Workload(manifest, (), scale, complete=False)


def _pod_sets(spec: Field, runtime: Field) -> list[PodSet]:
    policy, trainer, reference = runtime["mlPolicy"], spec["trainer"], spec["runtimeRef"]
    nodes = trainer["numNodes"].count(policy["numNodes"].count(1))
    launcher_works = policy["mpi"]["runLauncherAsNode"].flag()
    found = []
    for job in roles_in(runtime["template"]["spec"]["replicatedJobs"]):
        name, template = job["name"].required().text(), job["template"]
        trains = template["metadata"]["labels"][_STEP].text() == "trainer"
        count = job["replicas"].count(1) * job_pods(template["spec"])
        if policy["mpi"]:
            trains = name == _NODE or (trains and launcher_works)
            count = max(nodes - launcher_works, 1) if name == _NODE else count
        elif trains:
            count = nodes
        pod = read_template(name, template["spec"]["template"]).pod
        containers = tuple(
            _node(each, trainer) if trains and each.name == _NODE else foreign(each, reference)
            for each in pod.containers
        )
        path, pod = (*reference.path, name), replace(pod, containers=containers)
        found.append(PodSet(name, pod, path, None, None, Counts.fixed(count)))
    return found


def _node(of_runtime: Container, trainer: Field) -> Container:
    block = trainer["resourcesPerNode"]
    return with_defaults(container_from(block, _NODE), defaults_from(of_runtime), block)


_JOB = keep(
    metadata=keep(labels=keep(_STEP)),
    spec=keep(
        template=keep(metadata=keep(labels=whole), spec=POD_PATCH),
        **JOB_COUNTS,
    ),
)
_RUNTIME = keep(
    mlPolicy=keep("numNodes", mpi=keep("runLauncherAsNode")),
    template=keep(spec=keep(replicatedJobs=keep("name", "replicas", template=_JOB))),
)
_TRAINER = keep("numNodes", resourcesPerNode=whole)
_FIELDS = keep(spec=keep("suspend", runtimeRef=keep("kind", "name"), trainer=_TRAINER))
_PODS = Pods(
    (Child("jobset.x-k8s.io", "JobSet"),), role_label("jobset.sigs.k8s.io/replicatedjob-name")
)
_READS = {(_GROUP, kind): keep(spec=_RUNTIME) for kind in _RUNTIMES}

KINDS = (Kind(_GROUP, "TrainJob", train_job, _FIELDS, _PODS, reads=_READS, queueing=SUSPENDED_JOB),)
