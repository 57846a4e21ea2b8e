"""Building blocks for people who write operators in Python."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from podsize._admission.admit import admit
from podsize._admission.rules import Rules
from podsize._api.plain import plain_field
from podsize._kinds.reading.pods import read_pod, read_template
from podsize._kinds.reading.roles import is_leader, is_role
from podsize._model.errors import InvalidValueError
from podsize._model.findings.codes import Refusal
from podsize._model.objects.document import Document
from podsize._model.objects.metrics import read_behavior, read_metrics
from podsize._model.objects.pod import Pod, Qos
from podsize._model.objects.workload import Autoscaler, GangRole
from podsize._model.policy.spec import Scaler
from podsize._model.results.analysis import Admission
from podsize._model.values.amounts import Amounts, format_amount, weighted_sum
from podsize._model.values.quantity import Quantity, to_milli
from podsize._policy.autoscaling.hpa import combine_rules, hpa_object
from podsize._policy.gangs.members import choose_members
from podsize._policy.sizing.proportion import request_at_most, scaled_limit

QuantityLike = Quantity | str | int | float | Decimal


class PodResources(NamedTuple):
    requests: dict[str, Quantity]
    limits: dict[str, Quantity]
    qos: Qos


def resource_list(mapping: Mapping[str, QuantityLike] | None) -> dict[str, Quantity]:
    """Turn numbers or strings into quantities. The error names every key that is wrong."""
    field, result, problems = plain_field(mapping, "resources"), {}, []
    for key, value in field.mapping().items():
        try:
            result[key] = _quantity(key, value)
        except InvalidValueError as error:
            problems.append(str(error))
    field.reporter.raise_errors()
    if problems:
        raise InvalidValueError(*problems)
    return result


def _quantity(name: str, value: QuantityLike) -> Quantity:
    try:
        quantity = Quantity(value)
    except InvalidValueError as error:
        raise InvalidValueError(f"{name}: {error}") from None
    if quantity.value < 0:
        raise InvalidValueError(f"{name}: {quantity} is negative.")
    return quantity


def _quantities(amounts: Amounts) -> dict[str, Quantity]:
    return {r: Quantity(format_amount(r, amounts[r])) for r in sorted(amounts) if amounts[r]}


def _admitted(pod: Pod) -> Admission:
    admission = admit(pod, Rules())
    problems = [v.message for v in admission.violations if v.code is Refusal.INVALID_RESOURCES]
    if problems:
        raise InvalidValueError(*problems)
    return admission


def pod_resources(pod_spec: Mapping[str, Any]) -> PodResources:
    """One pod's `requests`, `limits` and `qos`, with init containers, sidecars and overhead."""
    field = plain_field(pod_spec, "spec")
    pod = read_pod(field)
    field.reporter.raise_errors()
    admission = _admitted(pod)
    return PodResources(
        _quantities(admission.requests), _quantities(admission.limits), admission.qos
    )


def _amount(name: str, value: QuantityLike | None) -> int:
    return 0 if value is None else to_milli(_quantity(name, value))


def proportional_limit(
    resource: str,
    request: QuantityLike | None,
    limit: QuantityLike | None,
    new_request: QuantityLike | None,
    *,
    default_limit: QuantityLike | None = None,
) -> Quantity | None:
    """The limit that keeps its ratio to a new request. None if there is no limit.

    With no new request, the limit stays as it is.
    """
    old = _amount("limit", limit) or _amount("default_limit", default_limit)
    if not old:
        return None
    if new_request is not None:
        old = scaled_limit(
            resource, _amount("request", request), old, _amount("new_request", new_request)
        )
    return Quantity(format_amount(resource, old))


def boundary_request(
    resource: str,
    request: QuantityLike | None,
    limit: QuantityLike | None,
    boundary: QuantityLike,
    *,
    default_limit: QuantityLike | None = None,
) -> Quantity | None:
    """The request whose proportional limit reaches `boundary`. None if there is no limit."""
    old = _amount("limit", limit) or _amount("default_limit", default_limit)
    if not old:
        return None
    amount = request_at_most(
        resource, _amount("request", request), old, _amount("boundary", boundary)
    )
    return Quantity(format_amount(resource, amount))


def build_hpa(
    target: Mapping[str, Any] | Document,
    *,
    max_replicas: int,
    min_replicas: int = 1,
    rules: Iterable[str] = (),
    metrics: Iterable[Mapping[str, Any]] = (),
    behavior: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """An autoscaling/v2 HPA for a workload object, or for `{apiVersion, kind, name}`."""
    arguments = plain_field(
        {
            "target": target.data if isinstance(target, Document) else target,
            "min_replicas": min_replicas,
            "max_replicas": max_replicas,
            "rules": rules.split(",") if isinstance(rules, str) else list(rules or ()),
            "metrics": list(metrics or ()),
            "behavior": behavior,
        }
    )
    workload = arguments["target"]
    identity = workload["metadata"] or workload
    reference = {key: workload[key].required().text() for key in ("apiVersion", "kind")}
    name = identity["name"].required().text()
    least = arguments["min_replicas"].count(1, least=1)
    most = arguments["max_replicas"].required().count(least, least)
    names = [rule.text().strip() for rule in arguments["rules"].items()]
    custom = Scaler(
        [m.value for m in read_metrics(arguments["metrics"])], read_behavior(arguments["behavior"])
    )
    arguments.reporter.raise_errors()
    combined = combine_rules(names, {}, custom)
    autoscaler = Autoscaler(
        "generated", name, least, most, tuple(combined.metrics), combined.behavior
    )
    return hpa_object({**reference, "name": name}, identity["namespace"].value, autoscaler)


def gang_minimum(
    roles: Mapping[str, Mapping[str, Any]],
    min_member: int | None = None,
    *,
    priorities: Mapping[str, int] | None = None,
) -> dict[str, Quantity]:
    """What a gang's first `min_member` pods request together.

    `roles` maps a name to `{replicas, template}`. `priorities` maps the name of a PriorityClass,
    or else of a role, to its value.
    """
    arguments = plain_field({"roles": roles, "min_member": min_member, "priorities": priorities})
    values = {name: value.integer(0) for name, value in arguments["priorities"].entries()}
    members, pods = [], {}
    for name, role in arguments["roles"].entries():
        if is_role(role):
            members.append(GangRole(name, role["replicas"].count(1), is_leader(name)))
            pods[name] = read_template(name, role["template"]).pod
    total = sum(role.pods for role in members)
    least = arguments["min_member"].count(total)
    arguments.reporter.raise_errors()
    if least > total:
        raise InvalidValueError(f"min_member is {least}, but the roles have only {total} pods.")
    ranks = {
        name: values.get(pod.spec.get("priorityClassName") or "", values.get(name, 0))
        for name, pod in pods.items()
    }
    taken = choose_members(members, ranks, least)
    return _quantities(
        weighted_sum((_admitted(pods[name]).requests, n) for name, n in taken.items())
    )
