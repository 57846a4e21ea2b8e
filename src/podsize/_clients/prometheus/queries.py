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
_EITHER = "pod, container, exported_pod, exported_container"
_OWNER = "owner_kind, owner_name"


def quoted(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise PodsizeError(f"cannot ask Prometheus for {text!a}: it is not UTF-8 text.") from None
    return json.dumps(text, ensure_ascii=False)


def parse_matcher(text: str) -> str:
    """Turn `cluster=prod` or `cluster=~"prod.*"` into PromQL, with the value safely quoted."""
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

    namespace: str | None
    matchers: Sequence[str]
    containers: Sequence[str] = ()
    """More matchers, for cAdvisor's metrics."""
    endings: str = ""
    """If this is set, the query covers only objects whose name ends in one of these characters."""

    def of(self, metric: str) -> str:
        return self._selector(metric, "", "pod", *self.containers)

    def of_state(self, metric: str, *more: str, label: str = "pod") -> list[str]:
        """kube-state-metrics' series, under its own labels and under `exported_` ones.

        A scrape without honorLabels gives the exporter's own namespace and pod the plain names.
        """
        return [
            self._selector(metric, "", label, 'exported_namespace=""', *more),
            self._selector(metric, "exported_", label, *more),
        ]

    def of_containers(self, suffix: str, *more: str) -> list[str]:
        """Native sidecars are reported as init containers."""
        metrics = (f"kube_pod_{kind}_{suffix}" for kind in ("container", "init_container"))
        return [selector for metric in metrics for selector in self.of_state(metric, *more)]

    def _selector(self, metric: str, prefix: str, label: str, *more: str) -> str:
        own = [] if self.namespace is None else [f"{prefix}namespace={quoted(self.namespace)}"]
        if self.endings:
            # Only the labels that clash are renamed, so the renamed one may be absent.
            name, absent = (f"{prefix}pod", "|" * bool(prefix)) if label == "pod" else (label, "")
            own.append(f'{name}=~"{absent}.*[{self.endings}]"')
        return f"{metric}{{{','.join([*own, *self.matchers, *more])}}}"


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


def _any(function: str, selectors: Iterable[str], step: int, condition: str = "") -> str:
    return " or ".join(f"{function}({each}[{step}s]){condition}" for each in selectors)


def states(scope: Scope, step: int) -> str:
    """Ask what kube-state-metrics knows of pods. The label `record` tells which is which."""
    phase = scope.of_state("kube_pod_status_phase", 'phase="Pending"')
    minutes = " or ".join(f"sum_over_time({each}[{step}s:1m])" for each in phase)
    evicted = scope.of_state("kube_pod_status_reason", 'reason="Evicted"')
    return _records(
        **_container_states(scope, step),
        pending=f"max by ({_EITHER}) ({minutes})",
        evicted=f"max by ({_EITHER}) ({_any('max_over_time', evicted, step)})",
    )


def events(scope: Scope, step: int) -> str:
    """Ask for what it takes to count restarts, and to tell which limit killed."""
    counts = _any("last_over_time", scope.of_containers("status_restarts_total"), step)
    limits = (
        *scope.of_state("kube_pod_container_resource_limits_memory_bytes"),
        scope.of("container_spec_memory_limit_bytes"),
    )
    return _records(
        **_container_states(scope, step),
        counter=f"max by ({_EITHER}) ({counts})",
        memory_limit=f"max by ({_EITHER}) ({_any('last_over_time', limits, step)})",
    )


def _records(**expressions: str) -> str:
    return " or ".join(
        f'label_replace({text}, "record", "{name}", "", "")' for name, text in expressions.items()
    )


def _container_states(scope: Scope, step: int) -> dict[str, str]:
    return {
        "ends": _terminations(scope, step),
        "rises": _restarts(scope, step),
        **{side: _sizes(side, scope, step) for side in ("requests", "limits")},
    }


def _terminations(scope: Scope, step: int) -> str:
    """Ask why containers last ended. cAdvisor's OOM events come with no reason."""
    names = ("last_terminated", "terminated")
    reasons = (each for name in names for each in scope.of_containers(f"status_{name}_reason"))
    kills = _any("increase", [scope.of("container_oom_events_total")], step, " > 0")
    return f"max by ({_EITHER}, reason) ({_any('max_over_time', reasons, step, ' > 0')} or {kills})"


def _restarts(scope: Scope, step: int) -> str:
    """The window overlaps the one before, so that no rise falls between two."""
    rises = (
        f"max_over_time({counter}[{step}s]) - min_over_time({counter}[{step + 300}s])"
        for counter in scope.of_containers("status_restarts_total")
    )
    return f"max by ({_EITHER}) ({' or '.join(rises)})"


def _sizes(side: str, scope: Scope, step: int) -> str:
    values = scope.of_containers(f"resource_{side}", 'resource=~"cpu|memory"')
    return f"max by ({_EITHER}, resource) ({_any('last_over_time', values, step)})"


def owners(scope: Scope, step: int) -> str:
    metrics = {
        "pod": ("kube_pod_owner", "pod, exported_pod"),
        "replicaset": ("kube_replicaset_owner", "replicaset"),
        "job_name": ("kube_job_owner", "job_name"),
    }
    return " or ".join(
        f"max by ({names}, {_OWNER}) "
        f"({_any('max_over_time', scope.of_state(metric, label=label), step)})"
        for label, (metric, names) in metrics.items()
    )
