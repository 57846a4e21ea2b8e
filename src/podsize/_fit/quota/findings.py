"""Why pods do not fit a quota, and what to do about it."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.group_kinds import CRON_JOB
from podsize._cluster.quotas.resource_quotas import Quota, QuotaKey
from podsize._fit.quota.object_usage import ObjectKeyUsage
from podsize._fit.quota.usage import QuotaKeyUsage
from podsize._fit.release import PodSetRollout
from podsize._fit.result import WHEN
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import line_of
from podsize._model.results.fit import QuotaUse
from podsize._model.values.amounts import format_amount, human_amount
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario
from podsize._model.wording import counted, some_of

KeyTotal = tuple[QuotaKeyUsage, QuotaUse]

_CODES = {
    "declared": Fitting.QUOTA_EXCEEDED,
    "max": Fitting.QUOTA_EXCEEDED_AT_MAX,
    "rollout": Fitting.QUOTA_EXCEEDED_IN_ROLLOUT,
}
_OTHER_FIX = {
    "declared": "or lower replicas or sizes",
    "max": "or lower a maximum",
    "rollout": "or lower maxSurge, or accept slower rollouts",
}
_OTHER_OBJECT_FIX = {
    "declared": "or ask for less",
    "max": "or lower a maximum",
    "rollout": "or delete what is no longer used, such as old revisions",
}


def name_of(quota: Quota) -> str:
    return f"{quota.manifest.key.kind} {quota.manifest.key.name}"


def unchecked_keys(quota: Quota) -> Iterable[Finding]:
    hard = quota.manifest.root().at(quota.hard_path)
    text = f"Kubernetes charges nothing to {some_of(quota.unchecked)}, so that is not checked."
    hard.report(Fitting.QUOTA_KEYS_UNCHECKED, text)
    return hard.reporter.findings


def exceeded(quota: Quota, totals: Sequence[KeyTotal], scenario: Scenario, given: bool) -> Finding:
    short = [(usage, use) for usage, use in totals if use.short_by(scenario)]
    (usage, use), column = short[0], SCENARIOS.index(scenario)
    shortfalls = "; ".join(
        _shortfall(each, each.needed[column], each.available) for _, each in short
    )
    ranking = (f"{name} {human_amount(use.resource, n)}" for name, n in usage.ranking(column))
    culprit = max(usage.by_rollout, key=lambda rollout: _growth(usage.by_rollout[rollout], column))
    raised = ", ".join(_raised(total, total[1].others + total[1].needed[column]) for total in short)
    key, code = quota.manifest.key, _CODES[scenario]
    message = (
        f"{WHEN[scenario]}, {shortfalls}. Largest in {use.key}: {some_of(ranking, most=3)}. "
        f"{_room_for(culprit, totals, scenario)}Raise {raised}, {_OTHER_FIX[scenario]}."
    )
    if scenario == "rollout" and _grows_and_shrinks(usage, culprit):
        message += (
            f" {culprit.key} gains replicas at its old size first, which can stall the rollout: "
            "apply the new size before the new replicas."
        )
    topic = tuple(each.key for _, each in short)
    finding = replace(culprit.locate(code, key, message, scenario), topic=topic)
    return _at_key(finding, quota, use.key) if given else finding


def _at_key(finding: Finding, quota: Quota, key: str) -> Finding:
    document = quota.manifest.document
    return replace(finding, file=document.file, line=line_of(document, (*quota.hard_path, key)))


def too_many(
    quota: Quota, short: Sequence[ObjectKeyUsage], scenario: Scenario, given: bool
) -> Finding:
    column, uses = SCENARIOS.index(scenario), [usage.use for usage in short]
    shortfalls = "; ".join(_shortfall(use, use.needed[column], use.available) for use in uses)
    sources = sorted(short[0].by_source().values(), key=lambda each: -each[1][column])
    ranking = (f"{m.key} {human_amount(uses[0].resource, n[column])}" for m, n in sources)
    culprit, _ = max(sources, key=lambda each: _growth(each[1], column))
    raised = ", ".join(
        f"{use.key} to {format_amount(use.resource, use.others + use.needed[column])}"
        for use in uses
    )
    when, fix = WHEN[scenario], _OTHER_OBJECT_FIX[scenario]
    if scenario == "max" and culprit.key[:2] == CRON_JOB:
        when, fix = "once finished Jobs are kept", "or lower successfulJobsHistoryLimit"
    text = (
        f"{when}, {shortfalls}. Largest in {uses[0].key}: {some_of(ranking, most=3)}. "
        f"Raise {raised}, {fix}."
    )
    code, place = _CODES[scenario], culprit.document
    finding = replace(
        Finding(code.slug, code.severity, text, place.file, place.line, quota.manifest.key),
        topic=tuple(use.key for use in uses),
        scenario=scenario,
    )
    return _at_key(finding, quota, uses[0].key) if given else finding


def _raised(total: KeyTotal, least: int) -> str:
    """Advise no figure that would only lead to the next error."""
    usage, use = total
    text = f"{use.key} to {format_amount(use.resource, least)}"
    to_roll = use.others + use.needed.declared + usage.room_to_roll
    if to_roll > least:
        text += f" ({format_amount(use.resource, to_roll)}, for every rollout to progress)"
    return text


def _grows_and_shrinks(usage: QuotaKeyUsage, rollout: PodSetRollout) -> bool:
    old = usage.charge(rollout.old) if rollout.old else 0
    return rollout.adds_old_pods and old > usage.charge(rollout.pod_set.admission)


def _shortfall(use: QuotaUse, needed: int, available: int) -> str:
    needs, has, short, hard = (
        human_amount(use.resource, n) for n in (needed, available, needed - available, use.hard)
    )
    of_hard = f" of {hard}" if available != use.hard else ""
    return f"{use.key} needs {needs} with {has}{of_hard} available, short by {short}"


def _growth(amounts: Counts, column: int) -> tuple[int, int]:
    """Past `declared`, what has grown most is at fault."""
    return amounts[column] - (amounts[column - 1] if column > 1 else 0), amounts[column]


def _room_for(rollout: PodSetRollout, totals: Sequence[KeyTotal], scenario: Scenario) -> str:
    if scenario == "rollout":
        return ""
    pods = fitting = rollout.pod_set.counts.of(scenario)
    for usage, use in totals:
        if each := usage.charge(rollout.pod_set.admission):
            rest = use.needed.of(scenario) - each * pods
            fitting = min(fitting, max(use.available - rest, 0) // each)
    noun = "replica" if pods == rollout.workload.replicas.of(scenario) else "pod"
    return (
        f"Beside the rest, {fitting:,} of the {counted(pods, noun)} of {rollout.title} would fit. "
    )


def no_next_pod(total: KeyTotal, needed: int, available: int) -> str:
    use = total[1]
    return (
        "for the next new pod beside the old ones that must stay, "
        f"{_shortfall(use, needed, available)}. "
        f"Raise {_raised(total, use.hard + needed - available)}, or raise maxUnavailable."
    )


def refusal(quota: Quota, use: QuotaUse) -> str:
    hard = format_amount(use.resource, use.hard)
    return f"exceeded quota: {quota.manifest.key.name}, limited: {use.key}={hard}."


def no_claims(use: QuotaUse) -> str:
    lack = f"{use.key} has no room for the next new pod's ephemeral volumes."
    return f"{lack} Raise it, or raise maxUnavailable."


def must_specify(rollout: PodSetRollout, kind: str, demanded: Mapping[QuotaKey, str]) -> Finding:
    """`demanded` gives each key that a container omits, with the name of a quota that has it."""
    pod = rollout.pod_set.admission.pod
    omitted: dict[str, dict[str, None]] = {}
    places = []
    for quota_key in demanded:
        for container in quota_key.omitted_by(pod):
            omitted.setdefault(str(container), {})[f"{quota_key.side}.{quota_key.resource}"] = None
            places.append(container.path_of(quota_key.side, quota_key.resource))
    lacks = "; ".join(f"{name} must specify {', '.join(keys)}" for name, keys in omitted.items())
    fix = "Set that, or add a LimitRange with defaults"
    if any(quota_key.side == "requests" for quota_key in demanded):
        fix += ", or give the policy a default class"
    finding = rollout.finding(
        Fitting.QUOTA_MUST_SPECIFY,
        f"{kind} {some_of(demanded.values())} refuses its pods: {lacks}. {fix}.",
        None,
        "error" if rollout.is_needed("declared") else "warning",
    )
    return replace(finding, line=line_of(rollout.workload.workload.manifest.document, places[0]))
