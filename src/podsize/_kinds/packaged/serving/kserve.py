"""KServe's InferenceService, merged with its ServingRuntime."""

from msgspec.structs import replace

from podsize._kinds.described.owned import pods_of
from podsize._kinds.kind import Kind, Lookup
from podsize._kinds.packaged.serving import knative
from podsize._kinds.reading.counts import (
    QUARTER,
    read_rolling_update,
    report_stopped,
    unbounded,
    with_surge,
)
from podsize._kinds.reading.defaults import added, assume, sizes, slots, with_defaults
from podsize._kinds.reading.patches import foreign
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_container,
    read_containers,
    read_init_containers,
    with_container,
    with_copied,
)
from podsize._kinds.shapes import CONTAINER, ROLLING_UPDATE, keep, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.metrics import utilization
from podsize._model.objects.pod import SIDES, Container, Resources
from podsize._model.objects.workload import Autoscaler, OperatorScaling, PodSet, Scale, Workload
from podsize._model.policy.custom_kinds import POD_FIELDS, Defaults, Owned
from podsize._model.policy.sections import Size
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.scenarios import Counts

_GROUP, _MAIN = "serving.kserve.io", "kserve-container"
_MODE, _STOP = f"{_GROUP}/deploymentMode", f"{_GROUP}/stop"
_ROLES = ("explainer", "predictor", "transformer")
_RUNTIMES = ("ServingRuntime", "ClusterServingRuntime")
_MODELS = (
    "model",
    "sklearn",
    "xgboost",
    "tensorflow",
    "pytorch",
    "triton",
    "onnx",
    "huggingface",
    "pmml",
    "lightgbm",
    "paddle",
    "art",
)
"""The keys under which a role names its server instead of listing containers."""
_MOUNTED = ("pvc://", "oci://")
"""Models that need no download."""
_SIZES = sizes(cpu="1", memory="2Gi")
_DEFAULTS = Defaults(
    _SIZES, _SIZES, setting="KServe's inferenceservice-config and bundled runtimes"
)
_HELPER = Resources(sizes(cpu="100m", memory="100Mi"), sizes(cpu="1", memory="1Gi"))


def inference_service(manifest: Manifest, root: Field, lookup: Lookup) -> Workload:
    spec, annotations = root["spec"], root["metadata"]["annotations"]
    mode = annotations[_MODE].choice(
        "", "Knative", "Serverless", "Standard", "RawDeployment", "ModelMesh"
    )
    if mode == "ModelMesh":
        return Workload(manifest, ())  # The runtime's own pods serve it.
    if not mode:
        assume(root, f"that KServe deploys with Knative, unless {_MODE} says otherwise")
    spec["predictor"].required()
    pod_sets, complete = [], True
    for name in (name for name in _ROLES if spec[name]):
        role = spec[name]
        containers, known = _containers(manifest, role, lookup)
        pod = assemble_pod(role, containers, role["labels"].texts(), only=POD_FIELDS)
        pod_set = PodSet(
            name, pod, role.path, role.path, role.path, spec_fields=frozenset(POD_FIELDS)
        )
        pod_set = with_copied(pod_set, [root["metadata"]["labels"]], [annotations])
        if mode in ("Standard", "RawDeployment"):
            pod_sets.append(_standard(pod_set, role, f"{manifest.key.name}-{name}"))
        else:
            pod_sets.append(_serverless(pod_set, role, root))
        if role["workerSpec"]:
            role["workerSpec"].report(Reading.TEMPLATE_NOT_FOUND, "its workers are not counted.")
        complete = complete and known and not role["workerSpec"]
    if stopped := annotations[_STOP].text().lower() == "true":
        report_stopped(annotations[_STOP])
    return Workload(manifest, tuple(pod_sets), Scale(0 if stopped else 1), complete=complete)


def _containers(manifest: Manifest, role: Field, lookup: Lookup) -> tuple[list[Container], bool]:
    """Return a role's containers, and whether all of them are known."""
    model = next((role[key] for key in _MODELS if role[key]), role["model"])
    items, known = role["containers"].items(), True
    if model:
        apps, known = _served(manifest, model, lookup)
        apps += read_containers(role["containers"])
    elif items:
        main = read_container(items[0], name=_MAIN)
        apps = [
            with_defaults(main, _DEFAULTS, items[0]["resources"]),
            *map(read_container, items[1:]),
        ]
    else:
        role.invalid("has neither a model nor containers. Add one.")
        apps = []
    inits = read_init_containers(role["initContainers"])
    uri = model["storageUri"].text()
    if role["storageUris"] or model["storage"] or (uri and not uri.startswith(_MOUNTED)):
        inits.append(added("storage-initializer", role, _HELPER, init=True, assumed=True))
    if role["logger"] or role["batcher"]:
        apps.append(added("agent", role, _HELPER, assumed=True))
    if any(each.operator and each.operator.assumed for each in (*inits, *apps)):
        assume(role, f"the default sizes in {_DEFAULTS.setting}")
    return [*inits, *apps], known


def _served(manifest: Manifest, model: Field, lookup: Lookup) -> tuple[list[Container], bool]:
    block, name = model["resources"], model["runtime"].text()
    main, runtime = container_from(block, _MAIN), _runtime(manifest, model, lookup)
    if runtime is None:
        known = not name or name.startswith("kserve-") or len(slots(main)) >= 4
        if not known:
            text = f"its runtime {name} was not given, so its sizes are not known."
            model["runtime"].report(Reading.TEMPLATE_NOT_FOUND, f"{text} Add it to the input.")
        return [with_defaults(main, _DEFAULTS, block) if known else main], known
    listed = read_containers(runtime["containers"])
    for each in (each for each in listed if each.name == _MAIN):
        given = ({r: Size(n) for r, n in each.side(side).items()} for side in SIDES)
        main = with_defaults(main, Defaults(next(given), next(given)), block)
    return [main, *(foreign(each, model) for each in listed if each.name != _MAIN)], True


def _runtime(manifest: Manifest, model: Field, lookup: Lookup) -> Field | None:
    """The namespace's runtimes come before the cluster's, and then the higher priority."""
    name, wanted = model["runtime"].text(), model["modelFormat"]["name"].text(str(model.path[-1]))
    found = []
    for each in (each for kind in _RUNTIMES for each in lookup.every(_GROUP, kind)):
        spec = each.root()["spec"]
        priorities = [
            form["priority"].count(0)
            for form in spec["supportedModelFormats"].items()
            if form["name"].text() == wanted and form["autoSelect"].flag()
        ]
        chosen = each.key.name == name if name else priorities and not spec["multiModel"].flag()
        if (
            chosen
            and each.key.namespace in ("", manifest.key.namespace)
            and not spec["disabled"].flag()
        ):
            found.append(((not each.key.namespace, -max(priorities, default=0), each.key), spec))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _serverless(pod_set: PodSet, role: Field, root: Field) -> PodSet:
    least, most = role["minReplicas"].count(1), role["maxReplicas"].count(0)
    annotations = role["annotations"] or root["metadata"]["annotations"]
    for main in (each for each in pod_set.pod.containers if each.name == _MAIN):
        # One annotation may be several roles', so it is only read.
        proxy = replace(knative.queue_proxy(root, annotations, main), resources_path=None)
        pod_set = with_container(pod_set, proxy)
    pod_set = knative.revision(pod_set, least, 1, most)
    return pod_set if most else unbounded(pod_set, role, "its maxReplicas")


def _standard(pod_set: PodSet, role: Field, name: str) -> PodSet:
    least = max(role["minReplicas"].count(1), 1)
    most, strategy = max(role["maxReplicas"].count(0), least), role["deploymentStrategy"]
    rolls = strategy["type"].text() != "Recreate"
    rolling = read_rolling_update(strategy["rollingUpdate"], QUARTER) if rolls else None
    resource = MEMORY if role["scaleMetric"].text() == MEMORY else CPU
    metric = utilization(resource, role["scaleTarget"].count(80, least=1))
    scaling = OperatorScaling(Autoscaler("operator", name, least, most, (metric,)))
    counts = with_surge(Counts(least, least, most, most), rolling)
    return replace(pod_set, counts=counts, operator_scaling=scaling if most > least else None)


def _scheme(uri: object) -> object:
    """Keep only the scheme of a storage URI, as the rest may hold a token."""
    return uri.partition("://")[0] + "://" if isinstance(uri, str) else None


_MODEL = keep("runtime", "storage", modelFormat=keep("name"), storageUri=_scheme)
_ROLE = keep(
    *("minReplicas", "maxReplicas", "scaleMetric", "scaleTarget"),
    *("logger", "batcher", "workerSpec", "storageUris"),
    annotations=knative.ANNOTATIONS,
    deploymentStrategy=keep("type", rollingUpdate=ROLLING_UPDATE),
    **dict.fromkeys(_MODELS, _MODEL),
)
_FIELDS = keep(
    metadata=keep(labels=whole, annotations={**keep(_MODE, _STOP), **knative.ANNOTATIONS}),
    spec=dict.fromkeys(_ROLES, _ROLE),
)
_RUNTIME = keep(
    spec=keep("disabled", "multiModel", supportedModelFormats=whole, containers=CONTAINER)
)
_PODS = pods_of(
    [
        Owned("Deployment", f"{{name}}-{role}{revision}", role=role)
        for role in _ROLES
        for revision in ("", "-{number}-deployment")
    ]
)
_READS = {(_GROUP, kind): _RUNTIME for kind in _RUNTIMES}

KINDS = (Kind(_GROUP, "InferenceService", inference_service, _FIELDS, _PODS, reads=_READS),)
