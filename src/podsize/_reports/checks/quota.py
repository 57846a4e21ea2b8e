"""The figures of the quota check."""

from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict

from podsize._model.results.fit import (
    QuotaCheck,
    QuotaFit,
    QuotaUse,
    Verdict,
)
from podsize._model.values.amounts import (
    format_amount,
    human_amount,
    rounded_amount,
    spoken_amount,
)
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.checks.tables import scenario_table
from podsize._reports.checks.view import CheckView, Gauge
from podsize._reports.json_parts import (
    InEnvironmentJson,
)
from podsize._reports.text import Row, heading, wrapped

_MOST_UNUSED = 3


class QuotaKeyJson(TypedDict):
    """One limit of a quota."""

    hard: str
    others: str
    """What the pods outside the input use."""
    available: str
    """What the other pods leave for the input."""
    needed: dict[Scenario, str]
    """What the input needs."""
    shortBy: dict[Scenario, str]
    """How much more the quota would have to allow."""


class QuotaJson(InEnvironmentJson):
    """A ResourceQuota or a ClusterResourceQuota."""

    namespace: str
    """The quota's namespace. It is empty for a ClusterResourceQuota."""
    name: str
    verdicts: dict[Scenario, Verdict]
    """Whether the input fits this quota."""
    keys: dict[str, QuotaKeyJson]
    """Its limits, by keys such as `requests.cpu`."""
    namespaces: NotRequired[list[str]]
    """The namespaces that a ClusterResourceQuota selects."""


def _json(check: QuotaCheck, environment: str | None) -> dict[str, list[QuotaJson]]:
    return (
        {"quotas": [_quota_json(quota, environment) for quota in check.quotas]}
        if check.quotas
        else {}
    )


def _quota_json(quota: QuotaFit, environment: str | None) -> QuotaJson:
    result: QuotaJson = {
        "namespace": quota.namespace,
        "name": quota.name,
        "verdicts": dict(quota.verdicts),
        "keys": {use.key: _key_json(use) for use in quota.uses},
        "environment": environment,
    }
    if quota.namespaces is not None:
        result["namespaces"] = list(quota.namespaces)
    return result


def _key_json(use: QuotaUse) -> QuotaKeyJson:
    resource = use.resource
    return {
        "hard": format_amount(resource, use.hard),
        "others": format_amount(resource, use.others),
        "available": format_amount(resource, use.available),
        "needed": {s: format_amount(resource, use.needed.of(s)) for s in SCENARIOS},
        "shortBy": {s: format_amount(resource, use.short_by(s)) for s in SCENARIOS},
    }


def _lines(check: QuotaCheck, width: int, explain: bool) -> Iterator[str]:
    used = [quota for quota in check.quotas if any(any(use.needed) for use in quota.uses)]
    unused = len(check.quotas) - len(used)
    shows_all = explain or unused <= _MOST_UNUSED
    for quota in check.quotas if shows_all else used:
        yield from _quota(quota, width, explain)
    if not shows_all:
        text = f"Nothing in the input counts toward {unused:,} quotas. --explain shows them."
        yield from (*wrapped(text, width), "")


def _quota(quota: QuotaFit, width: int, explain: bool) -> Iterator[str]:
    if quota.uses:
        yield heading(quota.title)
        rows = [row for use in quota.uses for row in _quota_rows(use, explain)]
        is_shared = any(use.others for use in quota.uses)
        yield from scenario_table(("KEY", "HARD", "AVAILABLE" if is_shared else ""), rows, width)
        yield ""


def _quota_rows(use: QuotaUse, explain: bool) -> Iterator[Row]:
    def cells(amounts: Iterable[int]) -> list[str]:
        return [rounded_amount(use.resource, amount) for amount in amounts]

    yield Row([use.key, *cells((use.hard, use.available, *use.needed))])
    if any(short := [use.short_by(scenario) for scenario in SCENARIOS]):
        spelt = (human_amount(use.resource, amount) if amount else "-" for amount in short)
        yield Row(["  short by", "", "", *spelt])
    for each in use.consumers if explain else ():
        name = f"  {each.workload.kind}/{each.workload.name}{'' if each.planned else ' (running)'}"
        yield Row([name, "", "", *cells(each.amounts)], dim=True)


def _gauges(check: QuotaCheck) -> Iterator[list[Gauge]]:
    for quota in check.quotas:
        yield [_gauge(quota.title, use) for use in quota.uses]


def _gauge(title: str, use: QuotaUse) -> Gauge:
    hard = spoken_amount(use.resource, use.hard)
    return Gauge(title, use.key, hard, use.hard, use.others, use.needed)


VIEW = CheckView(_lines, _json, html="quota.html", gauges=_gauges)
