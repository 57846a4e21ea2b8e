"""KServe's InferenceService, merged with its ServingRuntime."""

from collections.abc import Mapping
from typing import Any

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
from podsize._kinds.reading.defaults import (
    added,
    assume,
    defaults_from,
    guaranteed,
    sizes,
    slots,
    with_defaults,
)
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
from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.metrics import utilization
from podsize._model.objects.pod import Container, Resources
from podsize._model.objects.workload import (
    Autoscaler,
    OperatorScaling,
    PodSet,
    RollingUpdate,
    Scale,
    Workload,
)
from podsize._model.policy.custom_kinds import POD_FIELDS, Defaults, Owned
from podsize._model.values.amounts import CPU, MEMORY, ceil_div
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
_IMAGES = ("oci://", "oci+modelcar://")
"""A sidecar holds these models."""
_MOUNTED = ("pvc://", "oci+native://", *_IMAGES)
"""These models need no download."""
_URI = "STORAGE_URI"
_RUNTIME_FIELDS = ("affinity", "nodeSelector", "schedulerName", "tolerations")
_MODELCAR = guaranteed(cpu="10m", memory="15Mi")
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
        pod_set, known = _pod_set(manifest, root, name, role, lookup)
        if mode in ("Standard", "RawDeployment"):
            pod_sets.append(_standard(pod_set, role, f"{manifest.key.name}-{name}"))
        else:
            pod_sets.append(_serverless(pod_set, role, root))
        if role["workerSpec"]:
            role["workerSpec"].report(Reading.TEMPLATE_NOT_FOUND, "its workers are not counted.")
        complete = complete and known and not role["workerSpec"]
    for canary in spec["canary"].items() if spec["predictor"] else ():
        pod_set, known = _canary(manifest, root, canary, lookup)
        pod_sets = [*(_making_room(each, pod_set, spec["predictor"]) for each in pod_sets), pod_set]
        complete = complete and known
    if stopped := annotations[_STOP].text().lower() == "true":
        report_stopped(annotations[_STOP])
    return Workload(manifest, tuple(pod_sets), Scale(0 if stopped else 1), complete=complete)


def _pod_set(
    manifest: Manifest, root: Field, name: str, role: Field, lookup: Lookup
) -> tuple[PodSet, bool]:
    """Return a role's pod set, and whether all of its containers are known."""
    model = next((role[key] for key in _MODELS if role[key]), role["model"])
    runtime = _runtime(manifest, model, lookup) if model else None
    containers, known = _containers(role, model, runtime)
    pod = assemble_pod(role, containers, role["labels"].texts(), only=POD_FIELDS)
    if runtime:
        placed = assemble_pod(runtime, [], only=_RUNTIME_FIELDS).spec
        pod = pod if runtime.reporter.errors else replace(pod, spec=_merged(placed, pod.spec))
    pod_set = PodSet(name, pod, role.path, role.path, role.path, spec_fields=frozenset(POD_FIELDS))
    metadata = root["metadata"]
    return with_copied(pod_set, [metadata["labels"]], [metadata["annotations"]]), known


def _canary(manifest: Manifest, root: Field, canary: Field, lookup: Lookup) -> tuple[PodSet, bool]:
    """A canary is the predictor with the canary's fields on top, and a fixed number of pods."""
    stable, own = root["spec"]["predictor"], canary["predictor"].required()
    role = Field(_merged(stable.mapping(), own.mapping()), own.path, own.reporter)
    name = f"canary-{own['name'].text(str(canary.path[-1]))}"
    pod_set, known = _pod_set(manifest, root, name, role, lookup)
    share = ceil_div(stable["minReplicas"].count(1) * canary["trafficPercent"].count(0), 100)
    counts = Counts.fixed(own["minReplicas"].count(share))
    return replace(pod_set, counts=with_surge(counts, RollingUpdate(QUARTER, QUARTER))), known


def _making_room(pod_set: PodSet, canary: PodSet, predictor: Field) -> PodSet:
    """The predictor's minimum drops by a canary's pods once those are ready, but not below 1."""
    if pod_set.name != "predictor" or not predictor["minReplicas"] or pod_set.counts.min < 2:
        return pod_set
    least = max(pod_set.counts.min - canary.counts.declared, 1)
    return replace(pod_set, counts=pod_set.counts._replace(min=least, declared=least))


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    found = dict(under)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(found.get(key), dict):
            found[key] = _merged(found[key], value)
        elif value is not None:
            found[key] = value
    return found


def _containers(role: Field, model: Field, runtime: Field | None) -> tuple[list[Container], bool]:
    items, known, uri = role["containers"].items(), True, model["storageUri"].text()
    if model:
        apps, known = _served(model, runtime, items)
    elif items:
        main = read_container(items[0], name=_MAIN)
        apps = [
            with_defaults(main, _DEFAULTS, items[0]["resources"]),
            *map(read_container, items[1:]),
        ]
        settings = (each for each in items[0]["env"].items() if each["name"].text() == _URI)
        uri = next((each["value"].text() for each in settings), "")
    else:
        role.invalid("has neither a model nor containers. Add one.")
        apps = []
    inits = read_init_containers(role["initContainers"])
    uris = [each["uri"].text() for each in role["storageUris"].items()] + [uri] * bool(uri)
    if model["storage"] or not all(each.startswith(_MOUNTED) for each in uris):
        inits.append(added("storage-initializer", role, _HELPER, init=True, assumed=True))
    for index, _ in enumerate(each for each in uris if each.startswith(_IMAGES)):
        number = f"-{index}" * bool(index)
        inits.append(added(f"modelcar-init{number}", role, _MODELCAR, init=True, assumed=True))
        apps.append(added(f"modelcar{number}", role, _MODELCAR, assumed=True))
    if role["logger"] or role["batcher"]:
        apps.append(added("agent", role, _HELPER, assumed=True))
    if any(each.operator and each.operator.assumed for each in (*inits, *apps)):
        assume(role, f"the default sizes in {_DEFAULTS.setting}")
    return [*inits, *apps], known


def _served(
    model: Field, runtime: Field | None, items: list[Field]
) -> tuple[list[Container], bool]:
    """`items` are the role's own containers, which are merged over the runtime's by name."""
    block, name = model["resources"], model["runtime"].text()
    main = container_from(block, _MAIN)
    if runtime is None:
        known = not name or name.startswith("kserve-") or len(slots(main)) >= 4
        if not known:
            text = f"its runtime {name} was not given, so its sizes are not known."
            model["runtime"].report(Reading.TEMPLATE_NOT_FOUND, f"{text} Add it to the input.")
        main = with_defaults(main, _DEFAULTS, block) if known else main
        return [main, *map(read_container, items)], known
    listed = {each.name: each for each in read_containers(runtime["containers"])}
    own = []
    for container, sized in [(main, block), *((read_container(i), i["resources"]) for i in items)]:
        under = listed.pop(container.name, None)
        own.append(with_defaults(container, defaults_from(under), sized) if under else container)
    return [own[0], *(foreign(each, model) for each in listed.values()), *own[1:]], True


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


def _uri_setting(settings: object) -> object:
    """Keep the scheme of `STORAGE_URI`, and no other variable."""
    listed = settings if isinstance(settings, list) else ()
    found = (each for each in listed if dig(each, ("name",)) == _URI)
    return [{"name": _URI, "value": _scheme(each.get("value"))} for each in found] or None


_MODEL = keep("runtime", "storage", modelFormat=keep("name"), storageUri=_scheme)
_ROLE = keep(
    *("minReplicas", "maxReplicas", "scaleMetric", "scaleTarget"),
    *("logger", "batcher", "workerSpec", "name"),
    storageUris=keep(uri=_scheme),
    containers=keep(env=_uri_setting),
    annotations=knative.ANNOTATIONS,
    deploymentStrategy=keep("type", rollingUpdate=ROLLING_UPDATE),
    **dict.fromkeys(_MODELS, _MODEL),
)
_FIELDS = keep(
    metadata=keep(labels=whole, annotations={**keep(_MODE, _STOP), **knative.ANNOTATIONS}),
    spec=keep(**dict.fromkeys(_ROLES, _ROLE), canary=keep("trafficPercent", predictor=_ROLE)),
)
_RUNTIME = keep(
    spec=keep(
        "disabled",
        "multiModel",
        supportedModelFormats=whole,
        containers=CONTAINER,
        **dict.fromkeys(_RUNTIME_FIELDS, whole),
    )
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
