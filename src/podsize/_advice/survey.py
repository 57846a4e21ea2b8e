"""Advice with no manifests: every measured container, sized from its usage alone."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from podsize._advice.safety.needs import Need, Subject, is_worth_changing, need_of
from podsize._advice.strategies.backtest import backtest
from podsize._advice.totals import advice_of
from podsize._advice.usage.attribution import top_owner
from podsize._advice.usage.chart import chart_of
from podsize._advice.usage.history import ContainerHistory, span
from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Finding
from podsize._model.objects.pod import Resources
from podsize._model.policy.recommend_rules import settings_for
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.recommendation import Advice, Recommendation, StrategyName
from podsize._model.values.amounts import weighted_sum
from podsize._model.values.keys import Key
from podsize._policy.ignoring import without_ignored
from podsize._policy.sizing.proportion import scaled_limit

_POD_SET = "main"


def survey(
    histories: Sequence[ContainerHistory], policy: PolicySpec, strategy: StrategyName
) -> Advice:
    groups: dict[tuple[str, str, str, str], list[ContainerHistory]] = {}
    for history in histories:
        kind, name = top_owner(history)
        groups.setdefault((history.namespace, name, kind, history.container), []).append(history)
    containers = Counter(key[:3] for key in groups)
    recommendations: list[Recommendation] = []
    findings: list[Finding] = []
    for key, own in sorted(groups.items()):
        namespace, name, kind, container = key
        settings = settings_for(policy.recommend, namespace, name, _POD_SET, container)
        subject = Subject(own, settings, _latest_size(own), _usual_pods(own), containers[key[:3]])
        need = need_of(subject, strategy)
        recommendations.append(
            Recommendation(
                namespace=namespace,
                kind=kind or None,
                workload=name,
                pod_set=_POD_SET,
                container=container,
                role="app",
                pods=subject.pods,
                current=subject.current,
                recommended=_resized(subject, need) if need.requests else None,
                reasons=tuple(need.reasons),
                backtest=backtest(subject, strategy) if need.requests else None,
                chart=chart_of(own),
            )
        )
        findings += _remarks(Key("", kind or "Workload", namespace, name), container, need)
    known = [(r.current, r.recommended or r.current, r.pods) for r in recommendations if r.current]
    requested = (
        weighted_sum((old.requests, pods) for old, _, pods in known),
        weighted_sum((new.requests, pods) for _, new, pods in known),
    )
    if known:
        text = "With no manifests, autoscalers, admission and fit are not checked. Give a PATH."
        findings.append(Finding(Usage.ADVICE_UNCHECKED.slug, "info", text))
    heeded = without_ignored(findings, policy.ignore, ())
    return advice_of(
        strategy, histories, recommendations, requested if known else None, heeded, policy
    )


def _latest_size(histories: Sequence[ContainerHistory]) -> Resources | None:
    def recency(history: ContainerHistory) -> tuple[float, float]:
        start, end = span([history]) or (0, 0)
        return end, start

    return max(histories, key=recency).size


def _usual_pods(histories: Sequence[ContainerHistory]) -> int:
    """How many ran at once, on average, while any did."""
    spans = sorted(filter(None, (span([history]) for history in histories)))
    if not spans:
        return 1
    starts, ends = np.array(spans).T
    reached = np.maximum.accumulate(ends)
    covered = reached[-1] - starts[0] - np.maximum(starts[1:] - reached[:-1], 0).sum()
    return round(float((ends - starts).sum() / covered)) if covered else len(spans)


def _resized(subject: Subject, need: Need) -> Resources:
    current = subject.current or Resources({}, {})
    requests, limits = dict(current.requests), dict(current.limits)
    for resource, request in need.requests.items():
        if not is_worth_changing(subject, need, resource, request):
            request = requests[resource]
        limit = limits.get(resource)
        if limit and subject.settings.requests_only:
            request = min(request, limit)
        elif limit:
            scaled = scaled_limit(resource, min(requests.get(resource, 0), limit), limit, request)
            limits[resource] = max(scaled, need.least_limits.get(resource, 0))
        requests[resource] = request
    return Resources(requests, limits)


def _remarks(workload: Key, container: str, need: Need) -> Iterator[Finding]:
    for code, text, severity in need.remarks:
        message = f"container {container}: {text}"
        yield Finding(
            code.slug, severity or code.severity, message, key=workload, topic=(container,)
        )
