"""Why pods do not fit a quota, and what to do about it."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from podsize._fit.quota.quotas import Quota, QuotaKey
from podsize._fit.quota.usage import QuotaKeyUsage
from podsize._fit.scene import PodSetRollout
from podsize._fit.wording import WHEN, counted, some_of
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import line_of
from podsize._model.results.fit import QuotaUse
from podsize._model.values.amounts import format_amount, human_amount
from podsize._model.values.scenarios import SCENARIOS, Scenario

Account = tuple[QuotaKeyUsage, QuotaUse]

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


def exceeded(quota: Quota, accounts: Sequence[Account], scenario: Scenario, given: bool) -> Finding:
    short = [(usage, use) for usage, use in accounts if use.short_by(scenario)]
    (usage, use), column = short[0], SCENARIOS.index(scenario)
    shortfalls = "; ".join(
        _shortfall(each, each.needed[column], each.available) for _, each in short
    )
    ranking = (f"{name} {human_amount(use.resource, n)}" for name, n in usage.ranking(column))
    culprit = max(usage.by_claim, key=lambda claim: _blame(usage, claim, column))
    raised = ", ".join(
        _raised(account, account[1].others + account[1].needed[column]) for account in short
    )
    key, code = quota.manifest.key, _CODES[scenario]
    message = (
        f"{WHEN[scenario]}, {shortfalls}. Largest in {use.key}: {some_of(ranking, most=3)}. "
        f"{_room_for(culprit, accounts, scenario)}Raise {raised}, {_OTHER_FIX[scenario]}."
    )
    if scenario == "rollout" and _grows_and_shrinks(usage, culprit):
        message += (
            f" {culprit.key} gains replicas at its old size first, which can stall the rollout: "
            "apply the new size before the new replicas."
        )
    topic = tuple(each.key for _, each in short)
    finding = replace(culprit.locate(code, key, message), topic=topic, scenario=scenario)
    if not given:
        return finding
    document = quota.manifest.document
    return replace(finding, file=document.file, line=line_of(document, ("spec", "hard", use.key)))


def _raised(account: Account, least: int) -> str:
    """Advise no figure that would only lead to the next error."""
    usage, use = account
    text = f"{use.key} to {format_amount(use.resource, least)}"
    to_roll = use.others + use.needed.declared + usage.room_to_roll
    if to_roll > least:
        text += f" ({format_amount(use.resource, to_roll)}, for every rollout to progress)"
    return text


def _grows_and_shrinks(usage: QuotaKeyUsage, claim: PodSetRollout) -> bool:
    old = usage.charge(claim.old) if claim.old else 0
    return claim.adds_old_pods and old > usage.charge(claim.pod_set.admission)


def _shortfall(use: QuotaUse, needed: int, available: int) -> str:
    needs, has, short, hard = (
        human_amount(use.resource, n) for n in (needed, available, needed - available, use.hard)
    )
    of_hard = f" of {hard}" if available != use.hard else ""
    return f"{use.key} needs {needs} with {has}{of_hard} available, short by {short}"


def _blame(usage: QuotaKeyUsage, claim: PodSetRollout, column: int) -> tuple[int, int]:
    """Past `declared`, what has grown most is at fault."""
    amounts = usage.by_claim[claim]
    return amounts[column] - (amounts[column - 1] if column > 1 else 0), amounts[column]


def _room_for(claim: PodSetRollout, accounts: Sequence[Account], scenario: Scenario) -> str:
    if scenario == "rollout":
        return ""
    wanted = fitting = claim.pod_set.counts.of(scenario)
    for usage, use in accounts:
        if each := usage.charge(claim.pod_set.admission):
            rest = use.needed.of(scenario) - each * wanted
            fitting = min(fitting, max(use.available - rest, 0) // each)
    noun = "replica" if wanted == claim.workload.replicas.of(scenario) else "pod"
    return (
        f"Beside the rest, {fitting:,} of the {counted(wanted, noun)} of {claim.title} would fit. "
    )


def stalls(
    claim: PodSetRollout, quota: Quota, account: Account, needed: int, available: int
) -> Finding:
    use = account[1]
    raised = _raised(account, use.hard + needed - available)
    return claim.finding(
        Fitting.ROLLOUT_STALLS,
        f"a rollout can never finish under ResourceQuota {quota.manifest.key.name}: for the next "
        f"new pod beside the old ones that must stay, {_shortfall(use, needed, available)}. "
        f"Raise {raised}, or raise maxUnavailable.",
    )


def must_specify(claim: PodSetRollout, demanded: Mapping[QuotaKey, str]) -> Finding:
    """`demanded` gives each key that a container omits, with the name of a quota that has it."""
    pod = claim.pod_set.admission.pod
    omitted: dict[str, dict[str, None]] = {}
    places = []
    for meter in demanded:
        for container in meter.omitted_by(pod):
            omitted.setdefault(str(container), {})[f"{meter.side}.{meter.resource}"] = None
            places.append(container.path_of(meter.side, meter.resource))
    lacks = "; ".join(f"{name} must specify {', '.join(keys)}" for name, keys in omitted.items())
    fix = "Set that, or add a LimitRange with defaults"
    if any(meter.side == "requests" for meter in demanded):
        fix += ", or give the policy a default class"
    finding = claim.finding(
        Fitting.QUOTA_MUST_SPECIFY,
        f"ResourceQuota {some_of(demanded.values())} refuses its pods: {lacks}. {fix}.",
        "error" if claim.pod_set.counts.declared else "warning",
    )
    return replace(finding, line=line_of(claim.workload.workload.manifest.document, places[0]))
