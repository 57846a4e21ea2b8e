"""Advice with no manifests: every measured container, sized from its usage alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby

from podsize._advice.outcomes import (
    KEEP_QOS,
    FinalSize,
    report_backtest,
    report_low_limits,
    unseen,
    urgency_of,
)
from podsize._advice.pod_sets import JOB_KINDS
from podsize._advice.programs import is_data_store
from podsize._advice.review import mark_for_review
from podsize._advice.safety.limits import unadmitted_size
from podsize._advice.safety.needs import is_worth_changing, need_of
from podsize._advice.safety.subject import ResourceNeed, Subject
from podsize._advice.strategies.backtest import backtest
from podsize._advice.totals.ranking import advice_of
from podsize._advice.totals.savings import RequestChange, pods_on_average, savings_of
from podsize._advice.usage.attribution import top_owner
from podsize._advice.usage.chart import chart_of
from podsize._advice.usage.history import ContainerHistory, span
from podsize._advice.usage.presence import latest_size, usual_pods
from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Finding
from podsize._model.objects.pod import qos_of
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.recommendation import Advice, Recommendation, StrategyName
from podsize._model.values.keys import Key
from podsize._policy.ignoring import without_ignored

_POD_SET = "main"


def survey(
    histories: Sequence[ContainerHistory],
    policy: PolicySpec,
    strategy: StrategyName,
    notes: Sequence[Finding] = (),
    until: float | None = None,
) -> Advice:
    groups: dict[tuple[str, str, str, str], list[ContainerHistory]] = {}
    for history in histories:
        kind, name = top_owner(history)
        groups.setdefault((history.namespace, name, kind, history.container), []).append(history)
    containers = Counter(key[:3] for key in groups)
    window = span(histories) or (0, 0)
    finals = {
        key: _sized(key, own, containers[key[:3]], policy, strategy, until or window[1])
        for key, own in sorted(groups.items())
    }
    for (_, _, kind), members in groupby(finals, lambda key: key[:3]):
        pod = [finals[key] for key in members]
        was_guaranteed = all(final.subject.is_guaranteed for final in pod)
        mark_for_review(
            pod,
            is_service=kind not in (*JOB_KINDS, "DaemonSet"),
            loses_qos=was_guaranteed and qos_of([final.size for final in pod]) != "Guaranteed",
        )
    known = [final for final in finals.values() if final.subject.current or final.need.stale_since]
    findings = [*notes, *unseen(known, knows_runtimes=True)]
    recommendations: list[Recommendation] = []
    changes: list[RequestChange] = []
    for (namespace, name, kind, container), final in finals.items():
        _, subject, need, size = final
        tested = backtest(subject, strategy) if need.requests else None
        report_backtest(need, tested)
        if subject.current:
            pods = pods_on_average(subject.histories, window, 0, is_job=subject.is_job)
            changes.append((subject.current.requests, size.requests, pods))
        recommendations.append(
            Recommendation(
                namespace=namespace,
                kind=kind or None,
                workload=name,
                pod_set=_POD_SET,
                container=container,
                role="app",
                pods=usual_pods(subject.histories),
                current=subject.current,
                recommended=size if need.requests else None,
                reasons=tuple(need.reasons),
                risk=urgency_of(final),
                saving=savings_of(changes[-1:], policy.prices) if subject.current else None,
                change=need.change,
                held=tuple(need.held),
                backtest=tested,
                make_chart=cache(partial(chart_of, subject.histories)),
            )
        )
        findings += _remarks(Key("", kind or "Workload", namespace, name), container, need)
    if changes:
        text = (
            "With no manifests, autoscalers, heap settings, admission and fit are not checked. "
            "Give a PATH."
        )
        findings.append(Finding(Usage.ADVICE_UNCHECKED.slug, "info", text))
    savings = savings_of(changes, policy.prices) if changes else None
    heeded = without_ignored(findings, policy.ignore, ())
    return advice_of(strategy, histories, recommendations, savings, heeded)


def _sized(
    key: tuple[str, str, str, str],
    histories: Sequence[ContainerHistory],
    containers: int,
    policy: PolicySpec,
    strategy: StrategyName,
    until: float,
) -> FinalSize:
    namespace, name, kind, container = key
    settings = policy.recommend_rules.settings_for(namespace, name, _POD_SET, container)
    current = latest_size(histories)
    is_guaranteed = current is not None and qos_of([current]) == "Guaranteed"
    subject = Subject(
        histories,
        settings,
        current,
        containers,
        kind in JOB_KINDS,
        is_guaranteed,
        None,
        policy.prices,
        until,
        is_data_store=is_data_store(container),
    )
    need = need_of(subject, strategy)
    requests = {
        r: request if is_worth_changing(subject, need, r, request) else subject.request(r)
        for r, request in need.requests.items()
    }
    size = unadmitted_size(subject, need, requests)
    if is_guaranteed and qos_of([size]) != "Guaranteed":
        need.remark(Usage.QOS_CHANGED, "Its pod is no longer Guaranteed.", KEEP_QOS)
    report_low_limits(final := FinalSize(f"{namespace}/{name}/{container}", subject, need, size))
    return final


def _remarks(workload: Key, container: str, need: ResourceNeed) -> Iterator[Finding]:
    for code, text, severity in need.remarks:
        message = f"container {container}: {text}"
        yield Finding(
            code.slug,
            severity or code.severity,
            message,
            key=workload,
            topic=(container,),
            cause=text,
        )
