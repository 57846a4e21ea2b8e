"""The Flux Operator's MiniCluster."""

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import Child, Kind, Labels, Lookup, Pods
from podsize._kinds.reading.pods import assemble_pod, container_from, read_container
from podsize._kinds.shapes import CONTAINER, keep, whole
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import REQUIRED, Container
from podsize._model.objects.resources import read_amounts
from podsize._model.objects.workload import PodSet, Scale, Workload
from podsize._model.values.scenarios import ONE

_SERVICE_FIELDS = frozenset(("nodeSelector", "runtimeClassName"))
_POD_FIELDS = _SERVICE_FIELDS | {"tolerations", "schedulerName"}


def mini_cluster(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    settings = spec["pod"]
    view = container_from(spec["flux"]["container"]["resources"], "flux-view", "init")
    pod = assemble_pod(
        settings,
        [view, *_containers(manifest, spec["containers"])],
        settings["labels"].texts(),
        only=_POD_FIELDS,
        overhead=read_amounts(settings["resources"]) or None,
    )
    pinned = replace(pod, spec={**pod.spec, **_affinity(spec)})
    pod_sets = [
        PodSet(MAIN, pinned, spec.path, settings.path, settings.path, spec_fields=_POD_FIELDS)
    ]
    if services := spec["services"].items():
        names = (item["name"].text(f"service-{i}") for i, item in enumerate(services))
        containers = [read_container(item, name=n) for item, n in zip(services, names, strict=True)]
        pod, path = (
            assemble_pod(settings, containers, pod.labels, _SERVICE_FIELDS),
            spec["services"].path,
        )
        pod_sets.append(
            PodSet("services", pod, path, settings.path, None, ONE, False, _SERVICE_FIELDS)
        )
    return Workload(manifest, tuple(pod_sets), _scale(spec))


def _affinity(spec: Field) -> Json:
    rules = [
        {"key": label, "operator": "In", "values": [value.text() for value in values.items()]}
        for label, values in spec["pod"]["nodeAffinity"].entries()
    ]
    if not rules or spec["network"]["disableAffinity"].flag():
        return {}
    terms = {"nodeSelectorTerms": [{"matchExpressions": rules}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: terms}}}


def _containers(manifest: Manifest, field: Field) -> list[Container]:
    items = [item.required() for item in field.items()]
    runs_flux = [item["runFlux"].flag() or len(items) == 1 for item in items]
    if not items:
        field.invalid("is missing or empty. A MiniCluster needs a container.")
    elif sum(runs_flux) != 1:
        field.invalid("needs runFlux: true on exactly one container.", Reading.OPERATOR_REFUSES)
    first = runs_flux.index(True) if any(runs_flux) else None
    return [
        read_container(item, name=manifest.key.name if index == first else None)
        for index, item in enumerate(items)
    ]


def _scale(spec: Field) -> Scale:
    size = spec["size"].count(1, least=1)
    most = spec["maxSize"].count(0) or size
    if most < size:
        spec["maxSize"].invalid(f"is below the size of {size}. Raise it.", Reading.OPERATOR_REFUSES)
    if spec["minSize"].count(0) > size:
        spec["minSize"].invalid(f"is above the size of {size}. Lower it.", Reading.OPERATOR_REFUSES)
    return Scale(size, autoscalable=True, ceiling=max(most, size), ceiling_field="maxSize")


def _is_its_job(name: str, labels: Labels | None) -> bool | None:
    return None if labels is None else labels.get("hpa-selector") == name


_FIELDS = keep(
    "size",
    "minSize",
    "maxSize",
    containers=keep("runFlux", **CONTAINER),
    services=CONTAINER,
    pod=keep(resources=whole, nodeAffinity=whole),
    network=keep("disableAffinity"),
)
_PODS = Pods(
    (Child("batch", "Job", proof=_is_its_job, pod_set=MAIN),),
    lambda _, rest: "services" if rest == "-services" else None,
)

KINDS = (Kind("flux-framework.org", "MiniCluster", mini_cluster, keep(spec=_FIELDS), _PODS),)
