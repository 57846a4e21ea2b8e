"""Usage from Prometheus: a few aggregated queries for each namespace, split if they are refused."""

import math
import string
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime
from functools import partial
from threading import Event

import numpy as np
from msgspec.structs import replace

from podsize._advice.usage.history import (
    HOUR,
    NO_SAMPLES,
    ContainerHistory,
    Floats,
    MeasuredOwner,
    Series,
    joined,
)
from podsize._clients.prometheus import queries
from podsize._clients.prometheus.client import Client, Labelled, ReplyTooLargeError, TooLargeError
from podsize._clients.prometheus.queries import Scope
from podsize._clients.prometheus.states import PodAndContainer, States
from podsize._model.errors import PodsizeError
from podsize._model.values.amounts import CPU, MEMORY, MOST_USAGE, ceil_div

Query = Callable[[Scope, int], str]
QueryProgress = Callable[[int, int], None]

_AT_ONCE = 3
_MOST_POINTS = 10_000
_FINEST_STEP, _USUAL_STEP = 60, 300
_FEW_EDGES = 0.05
"""The share of a pod's CPU points that may read low, as so few hardly move a high percentile."""
_FEWEST_POINTS = 256
"""A reply that is still too large with so few points is not asked for in smaller parts."""
_NAME_ENDINGS = string.digits + string.ascii_lowercase


class Prometheus:
    def __init__(self, client: Client, matchers: Sequence[str], history: int, until: int) -> None:
        self._client, self._matchers = client, matchers
        self._history, self._until = history, until
        self._step = _USUAL_STEP if history > 24 * HOUR else _FINEST_STEP
        self._stopped = Event()

    def read(
        self, wanted: Mapping[str, Collection[str]] | None, progress: QueryProgress
    ) -> list[ContainerHistory]:
        """`wanted` names containers by namespace. Where it names none, all are read."""
        if wanted is None:
            wanted = dict.fromkeys(self._namespaces(), ())
        progress(0, len(wanted))
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            jobs = [pool.submit(self._read_namespace, *each) for each in sorted(wanted.items())]
            for done, job in enumerate(as_completed(jobs), 1):
                job.result()
                progress(done, len(wanted))
        except BaseException:
            self._stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        histories = [container_history for job in jobs for container_history in job.result()]
        self._check_metrics(histories, wanted)
        return histories

    def _namespaces(self) -> list[str]:
        scope = Scope(None, self._matchers, queries.container_matchers())
        found = self._fetch(queries.namespaces, scope, 6 * HOUR)
        return [labels["namespace"] for labels, _ in found if "namespace" in labels]

    def _check_metrics(
        self, histories: Sequence[ContainerHistory], namespaces: Collection[str]
    ) -> None:
        metrics = {MEMORY: queries.MEMORY_METRIC, CPU: queries.CPU_METRIC}
        missing = [m for r, m in metrics.items() if not any(len(t.series[r]) for t in histories)]
        if not missing:
            return
        if not histories and set(self._namespaces()) & set(namespaces):
            return  # Workloads that have not run yet are no fault of the server's.
        start, end = (
            f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%MZ}"
            for moment in (max(self._until - self._history, 0), self._until)
        )
        names = ", ".join(sorted(namespaces)[:5]) + (", ..." if len(namespaces) > 5 else "")
        where = f" in namespace {names}" if names else ""
        labels = f" with {', '.join(self._matchers)}" if self._matchers else ""
        raise PodsizeError(
            f"Prometheus at {self._client.url} has no {' and no '.join(missing)}{where}{labels} "
            f"from {start} to {end}. Check that it scrapes the kubelets' /metrics/cadvisor, "
            "and check -n, --history and --until."
        )

    def _read_namespace(
        self, namespace: str, containers: Collection[str]
    ) -> list[ContainerHistory]:
        scope = Scope(namespace, self._matchers, queries.container_matchers(containers))
        memory = _by_container(self._fetch(queries.memory, scope, self._step))
        window = _rate_window(self._fetch(queries.scrape_intervals, scope, HOUR))
        rates = self._cpu(scope, window)
        # A runtime that cAdvisor cannot see into shows as 0 of both.
        cpu = {key: rate for key, rate in rates.items() if key in memory or rate.values.any()}
        if not (memory or cpu):
            return []
        self._check_amounts(namespace, {CPU: cpu, MEMORY: memory})
        throttled = _by_container(self._fetch(partial(queries.throttling, window), scope, HOUR))
        start = min(series.times[0] for series in (*memory.values(), *cpu.values()))
        states = self._states(scope, start)
        owners = _owners(self._fetch(queries.owners, scope, 6 * HOUR))
        measured = {*memory, *cpu}
        return [
            states.added_to(
                ContainerHistory(
                    namespace,
                    *key,
                    {CPU: cpu.get(key, NO_SAMPLES), MEMORY: memory.get(key, NO_SAMPLES)},
                    owners.get(key[0], ()),
                    throttled.get(key, NO_SAMPLES),
                    seen=frozenset(["throttling"] if key in throttled else []),
                )
            )
            for key in sorted(measured | states.crashed_or_pending({pod for pod, _ in measured}))
            if not containers or key[1] in containers
        ]

    def _check_amounts(
        self, namespace: str, usage: Mapping[str, Mapping[PodAndContainer, Series]]
    ) -> None:
        for resource, found in usage.items():
            for (pod, container), series in found.items():
                if (peak := series.values.max()) > MOST_USAGE[resource]:
                    raise PodsizeError(
                        f"Prometheus at {self._client.url} gives {namespace}/{pod}/{container} a "
                        f"{resource} usage of {peak:g}, past the limit of "
                        f"{MOST_USAGE[resource]:g}. Leave that series out with --prometheus-label."
                    )

    def _cpu(self, scope: Scope, window: int) -> dict[PodAndContainer, Series]:
        """A rate reads low where samples start or stop, which for a brief pod is everywhere."""
        rates = _by_container(self._fetch(partial(queries.cpu, window), scope, self._step))
        edges = {key: _edges(rate, window, self._step) for key, rate in rates.items()}
        patchy = {key for key in rates if len(edges[key]) > _FEW_EDGES * len(rates[key])}
        if not patchy:
            return rates
        scope = replace(scope, containers=queries.container_matchers({name for _, name in patchy}))
        query = partial(queries.cpu_while_measured, window)
        for key, slope in _by_container(self._fetch(query, scope, self._step)).items():
            if key in patchy:
                at_edge = np.isin(slope.times, edges[key])
                mended = Series(slope.times[at_edge], slope.values[at_edge])
                rates[key] = joined([rates[key], mended]).tidied()
        return rates

    def _states(self, scope: Scope, start: float) -> States:
        """Read all pods by the hour. Those to which something happened are read again, finely."""
        hour, fine = (_step_dividing(self._history, step) for step in (HOUR, _USUAL_STEP))
        states = States(self._fetch(queries.states, scope, hour), hour, start)
        if pods := states.pods_with_events():
            # The last letters of their names narrow the query, and keep it short for any number.
            endings = "".join(sorted({pod[-1] for pod in pods}.intersection(_NAME_ENDINGS)))
            states.refine(self._fetch(queries.events, replace(scope, endings=endings), fine), fine)
        return states

    def _fetch(self, query: Query, scope: Scope, step: int) -> list[Labelled]:
        """Query the whole history. A series may come in several pieces."""
        step = _step_dividing(self._history, step)
        points = ceil_div(self._history, step)
        try:
            return self._fetch_points(query, scope, self._until, points, step)
        except ReplyTooLargeError:
            raise
        except TooLargeError:
            endings = scope.endings or _NAME_ENDINGS
            if len(endings) == 1:
                raise
        halves = endings[: len(endings) // 2], endings[len(endings) // 2 :]
        scopes = (replace(scope, endings=half) for half in halves)
        return [series for part in scopes for series in self._fetch(query, part, step)]

    def _fetch_points(
        self, query: Query, scope: Scope, end: int, points: int, step: int
    ) -> list[Labelled]:
        if self._stopped.is_set():
            return []
        try:
            if points <= _MOST_POINTS:
                start = end - (points - 1) * step
                found = self._client.query_range(query(scope, step), start, end, step)
                return [Labelled(_unexported(labels), series) for labels, series in found]
        except TooLargeError as error:
            if isinstance(error, ReplyTooLargeError) and points <= _FEWEST_POINTS:
                raise
            if points == 1 and step <= _USUAL_STEP:
                raise
        if points == 1:
            points, step = 2, ceil_div(step, 2)
        late = points // 2
        early = self._fetch_points(query, scope, end - late * step, points - late, step)
        return early + self._fetch_points(query, scope, end, late, step)


def _unexported(labels: dict[str, str]) -> dict[str, str]:
    renamed = (name for name in ("pod", "container") if f"exported_{name}" in labels)
    return labels | {name: labels[f"exported_{name}"] for name in renamed}


def _step_dividing(history: int, step: int) -> int:
    """Choose a step that divides the history, so the first window starts close to its start."""
    return ceil_div(history, ceil_div(history, step))


def _by_container(found: Iterable[Labelled]) -> dict[PodAndContainer, Series]:
    pieces: dict[PodAndContainer, list[Series]] = {}
    for labels, series in found:
        pod, container = labels.get("pod"), labels.get("container")
        if pod and container and len(series):
            pieces.setdefault((pod, container), []).append(series)
    return {key: joined(parts).tidied() for key, parts in pieces.items()}


def _rate_window(intervals: Iterable[Labelled]) -> int:
    """Return three times the longest scrape interval, so that a rate survives a failed scrape."""
    # A gap can look like a long interval, so the highest one is not used.
    usual = (np.percentile(s.values, 75, method="lower") for s in _by_container(intervals).values())
    return 3 * math.ceil(round(max(usual, default=_USUAL_STEP), 1))


def _edges(rate: Series, window: int, step: int) -> Floats:
    """Return the moments whose window may reach past the start or the end of a run of samples."""
    reach, times = ceil_div(window, step), rate.times
    padded = np.pad(times, reach, constant_values=(-math.inf, math.inf))
    return times[padded[2 * reach :] - padded[: -2 * reach] > 2 * reach * step]


def _owners(found: Iterable[Labelled]) -> dict[str, tuple[MeasuredOwner, ...]]:
    kinds = {"pod": "Pod", "replicaset": "ReplicaSet", "job_name": "Job"}
    parents: dict[MeasuredOwner, MeasuredOwner] = {}
    for labels, _ in found:
        owner = MeasuredOwner(labels.get("owner_kind", ""), labels.get("owner_name", ""))
        for child in (
            MeasuredOwner(kind, labels[key]) for key, kind in kinds.items() if key in labels
        ):
            is_owned = owner.kind not in ("", "<none>", "Node")
            if is_owned or child not in parents:
                parents[child] = owner if is_owned else child
    return {
        child.name: (owner, parents[owner]) if owner in parents else (owner,)
        for child, owner in parents.items()
        if child.kind == "Pod"
    }
