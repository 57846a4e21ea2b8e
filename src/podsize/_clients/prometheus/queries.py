"""The PromQL that podsize sends. Each query looks back over exactly the step between its points."""

import json
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from podsize._model.errors import PodsizeError, shown

CPU_METRIC = "container_cpu_usage_seconds_total"
MEMORY_METRIC = "container_memory_working_set_bytes"

_MATCHER = re.compile(r"\s*([A-Za-z_][A-Za-z0-9_]*)\s*(=~|!~|!=|=)(.*)", re.DOTALL)
_CONTAINER = "namespace, pod, container"
_OWNER = "owner_kind, owner_name"


def quoted(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise PodsizeError(f"cannot ask Prometheus for {text!a}: it is not UTF-8 text.") from None
    return json.dumps(text, ensure_ascii=False)


def parse_matcher(text: str) -> str:
    """From `cluster=prod` or `cluster=~"prod.*"` to PromQL in which the value stays a value."""
    if not (match := _MATCHER.fullmatch(text)):
        raise PodsizeError(
            f"--prometheus-label {shown(text)}: write NAME=VALUE, or use !=, =~ or !~."
        )
    name, operator, value = match.groups()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    return f"{name}{operator}{quoted(value)}"


def container_matchers(names: Iterable[str] = ()) -> list[str]:
    """The empty name is the pod as a whole, and POD is its sandbox."""
    choices = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) for name in sorted(names))
    real = ['container!=""', 'container!="POD"']
    return [*real, f"container=~{quoted(choices)}"] if choices else real


class Scope(Struct, frozen=True):
    """The series that a query is about."""

    matchers: Sequence[str]
    containers: Sequence[str] = ()
    """More matchers, for metrics of containers."""
    endings: str = ""
    """If set, only the objects whose name ends in one of these characters."""

    def objects(self, metric: str, label: str, *more: str) -> str:
        share = [f'{label}=~".*[{self.endings}]"'] if self.endings else []
        return f"{metric}{{{','.join([*self.matchers, *share, *more])}}}"

    def of(self, metric: str, *more: str) -> str:
        return self.objects(metric, "pod", *self.containers, *more)


def namespaces(scope: Scope, step: int) -> str:
    return f"count by (namespace) (last_over_time({scope.of(MEMORY_METRIC)}[{step}s]))"


def memory(scope: Scope, step: int) -> str:
    """A running container never uses none, so 0 is a gap."""
    return f"max by ({_CONTAINER}) (max_over_time({scope.of(MEMORY_METRIC)}[{step}s])) > 0"


def scrape_intervals(scope: Scope, step: int) -> str:
    """The last increase over the last rate is the time between the last two samples."""
    counter = f"{scope.of(CPU_METRIC)}[{step}s]"
    return f"min by ({_CONTAINER}) (idelta({counter}) / irate({counter}) > 0)"


def cpu(window: int, scope: Scope, step: int) -> str:
    """The rate comes first, as the series of double scrapes and of restarts overlap."""
    return f"max by ({_CONTAINER}) (rate({scope.of(CPU_METRIC)}[{max(window, step)}s]))"


def cpu_while_measured(window: int, scope: Scope, step: int) -> str:
    """A slope, unlike a rate, does not spread the usage over the empty part of its window."""
    return f"max by ({_CONTAINER}) (deriv({scope.of(CPU_METRIC)}[{max(window, step)}s]))"


def throttling(window: int, scope: Scope, step: int) -> str:
    throttled, periods = (
        f"max by ({_CONTAINER}) (rate({scope.of(metric)}[{max(window, step)}s]))"
        for metric in (
            "container_cpu_cfs_throttled_periods_total",
            "container_cpu_cfs_periods_total",
        )
    )
    return f"{throttled} / {periods}"


def kills(scope: Scope, step: int) -> str:
    reasons = (
        scope.of(f"kube_pod_container_status_{name}_reason", 'reason="OOMKilled"')
        for name in ("last_terminated", "terminated")
    )
    signs = [f"max_over_time({reason}[{step}s])" for reason in reasons]
    signs.append(f"increase({scope.of('container_oom_events_total')}[{step}s])")
    return " or ".join(f"max by ({_CONTAINER}) ({sign}) > 0" for sign in signs)


def memory_limits(scope: Scope, step: int) -> str:
    limits = (
        scope.of("kube_pod_container_resource_limits", 'resource="memory"'),
        scope.of("kube_pod_container_resource_limits_memory_bytes"),
        scope.of("container_spec_memory_limit_bytes"),
    )
    return " or ".join(f"max by ({_CONTAINER}) (max_over_time({each}[{step}s]))" for each in limits)


def sizes(scope: Scope, step: int) -> str:
    def side(name: str) -> str:
        values = scope.of(f"kube_pod_container_resource_{name}", 'resource=~"cpu|memory"')
        last = f"max by ({_CONTAINER}, resource) (last_over_time({values}[{step}s]))"
        return f'label_replace({last}, "side", "{name}", "", "")'

    return f"{side('requests')} or {side('limits')}"


def owners(scope: Scope, step: int) -> str:
    metrics = {
        "pod": "kube_pod_owner",
        "replicaset": "kube_replicaset_owner",
        "job_name": "kube_job_owner",
    }
    return " or ".join(
        f"max by ({label}, {_OWNER}) (max_over_time({scope.objects(metric, label)}[{step}s]))"
        for label, metric in metrics.items()
    )
