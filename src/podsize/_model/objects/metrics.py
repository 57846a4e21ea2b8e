"""HPA metrics in autoscaling/v2 form."""

from typing import NamedTuple

from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Scaling
from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import Field

DEFAULT_PERCENT = 80

BUILTIN_RULES = {
    f"AverageUtilization{word}Percent{percent}": (word.lower(), percent)
    for word in ("CPU", "Memory")
    for percent in (20, 50, 80)
}

_SOURCES = {
    "Resource": ("resource", ("name",)),
    "ContainerResource": ("containerResource", ("name", "container")),
    "Pods": ("pods", ("metric",)),
    "Object": ("object", ("metric", "describedObject")),
    "External": ("external", ("metric",)),
}
_TARGET_VALUES = ("averageUtilization", "averageValue", "value")


class ResourceMetric(NamedTuple):
    resource: str
    container: str | None
    percent: int | None
    """None if the target is not a utilization."""


def utilization(resource: str, percent: int = DEFAULT_PERCENT, container: str = "") -> Json:
    return resource_metric(
        resource, {"type": "Utilization", "averageUtilization": percent}, container
    )


def resource_metric(resource: str, target: Json, container: str = "") -> Json:
    if container:
        source = {"name": resource, "container": container, "target": target}
        return {"type": "ContainerResource", "containerResource": source}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def source_key(metric: Json) -> str:
    return _SOURCES[metric["type"]][0]


def as_resource_metric(metric: Json) -> ResourceMetric | None:
    if metric.get("type") not in ("Resource", "ContainerResource"):
        return None
    source = metric[source_key(metric)]
    percent = dig(source, ("target", "averageUtilization"))
    container = source.get("container") if metric["type"] == "ContainerResource" else None
    return ResourceMetric(source["name"], container, None if percent is None else int(percent))


def metric_summary(metric: Json) -> tuple[str, str | None, str]:
    """What is measured, in which container, and the target. KEDA keeps some targets to itself."""
    source = metric[source_key(metric)]
    target = source.get("target") or {}
    percent = target.get("averageUtilization")
    value = f"{percent}%" if percent else target.get("averageValue") or target.get("value") or ""
    return source.get("name") or source["metric"]["name"], source.get("container"), str(value)


def read_metrics(field: Field) -> list[Field]:
    """The entries of a `metrics` list that the API server accepts. The others are reported."""
    accepted = []
    for item in field.items():
        errors = field.reporter.errors
        _check_metric(item.required())
        if field.reporter.errors == errors:
            accepted.append(item)
    return accepted


def read_behavior(field: Field) -> Json:
    """An HPA's `behavior`, checked as the API server checks it."""
    field.check_keys("scaleUp", "scaleDown")
    for _, rules in field.entries():
        rules.check_keys("stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance")
        rules["stabilizationWindowSeconds"].integer(0, 0, 3600)
        rules["selectPolicy"].choice("Max", "Min", "Disabled")
        for policy in rules["policies"].items():
            policy.check_keys("type", "value", "periodSeconds")
            policy["type"].required().choice("Pods", "Percent")
            policy["value"].required().count(1, least=1)
            policy["periodSeconds"].required().integer(1, 1, 1800)
    return field.mapping()


def _check_metric(metric: Field) -> None:
    kind = metric["type"].text()
    if kind not in _SOURCES:
        hint = did_you_mean(kind, _SOURCES)
        metric["type"].invalid(f"is not a metric type.{hint}", Scaling.INVALID_AUTOSCALER)
        return
    key, required = _SOURCES[kind]
    source = metric[key]
    source.check_keys(*required, "target")
    source["target"].check_keys("type", *_TARGET_VALUES)
    if not source.required().mapping():
        source.invalid("needs a target.", Scaling.INVALID_AUTOSCALER)
        return
    for name in required:
        field = source[name].required()
        (field["name"].required() if name in ("metric", "describedObject") else field).text()
    target = source["target"]
    target["type"].required().choice("Utilization", "AverageValue", "Value")
    target["averageUtilization"].count(1, least=1)
    for name in ("averageValue", "value"):
        if target[name] and (amount := target[name].amount()) is not None and amount <= 0:
            target[name].expected("above 0")
    given = sum(bool(target[name]) for name in _TARGET_VALUES)
    if given == 0 or (given > 1 and kind != "Object"):
        target.invalid(f"needs one of {', '.join(_TARGET_VALUES)}.", Scaling.INVALID_AUTOSCALER)
