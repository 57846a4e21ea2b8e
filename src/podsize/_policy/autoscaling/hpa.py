"""Building an autoscaling/v2 HPA from rules and the policy's scalers."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy

from msgspec import Struct

from podsize._model.errors import InvalidValueError, did_you_mean, shown
from podsize._model.objects.document import Json
from podsize._model.objects.manifest import MANAGED_BY
from podsize._model.objects.metrics import BUILTIN_RULES, as_resource_metric, utilization
from podsize._model.objects.workload import Autoscaler
from podsize._model.policy.spec import Scaler
from podsize._model.values.amounts import CPU


class CombinedRules(Struct):
    metrics: list[Json] = []
    behavior: Json = {}
    ignored: list[str] = []
    """Rules for a resource that an earlier one already covers."""


def combine_rules(
    names: Iterable[str], scalers: Mapping[str, Scaler], last: Scaler | None = None
) -> CombinedRules:
    """Join rules and scalers in their order. With no metric at all, scale on CPU at 80%."""
    rules, covered = CombinedRules(), set()
    named = [(name, scalers.get(name) or Scaler([_builtin(name, scalers)])) for name in names]
    for name, scaler in [*named, ("", last or Scaler())]:
        rules.behavior = {**scaler.behavior, **rules.behavior}
        for metric in scaler.metrics:
            measured = as_resource_metric(metric)
            if metric in rules.metrics or (measured and measured[:2] in covered):
                rules.ignored.append(name)
                continue
            rules.metrics.append(metric)
            if measured:
                covered.add(measured[:2])
    rules.metrics = rules.metrics or [utilization(CPU)]
    return rules


def _builtin(rule: str, scalers: Iterable[str]) -> Json:
    if rule in BUILTIN_RULES:
        return utilization(*BUILTIN_RULES[rule])
    match = re.fullmatch(r"(cpu|memory) *: *([0-9]{1,9})%?", rule)
    if match and int(match[2]) > 0:
        return utilization(match[1], int(match[2]))
    hint = did_you_mean(rule, ["cpu:80", "memory:80", *scalers, *BUILTIN_RULES])
    if near := re.fullmatch(r"(cpu|memory)\W*([1-9][0-9]*)%?", rule.lower()):
        hint = f" Write {near[1]}:{near[2]}."
    raise InvalidValueError(f"{shown(rule)} is neither a rule nor a scaler of the policy.{hint}")


def generated_metadata(name: str, namespace: object) -> Json:
    place = {"namespace": namespace} if namespace else {}
    return {"name": name, **place, "labels": {MANAGED_BY: "podsize"}}


def hpa_object(reference: Json, namespace: object, autoscaler: Autoscaler) -> Json:
    behavior = {"behavior": deepcopy(autoscaler.behavior)} if autoscaler.behavior else {}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": generated_metadata(autoscaler.name, namespace),
        "spec": {
            "scaleTargetRef": reference,
            "minReplicas": autoscaler.min_replicas,
            "maxReplicas": autoscaler.max_replicas,
            "metrics": deepcopy(list(autoscaler.metrics)),
            **behavior,
        },
    }
