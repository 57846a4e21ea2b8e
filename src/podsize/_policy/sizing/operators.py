"""Keeping decisions to what an operator's fields can express."""

from msgspec.structs import replace

from podsize._model.findings.codes import Reading
from podsize._model.objects.pod import SIDES, Resources
from podsize._model.results.decisions import Bound, Decision
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing


def keep_attainable(sizing: PodSizing) -> None:
    for entry in sizing.editable:
        if (operator := entry.container.operator) and entry.decisions:
            wanted = Resources(entry.requests, entry.limits)
            _take(sizing, entry, operator.attainable(entry.container, wanted))


def _take(sizing: PodSizing, entry: ContainerSizing, real: Resources) -> None:
    wanted, cause = Resources(dict(entry.requests), dict(entry.limits)), [*entry.decisions.values()]
    for side in SIDES:
        for resource in sorted({*wanted.side(side), *real.side(side)}):
            amount, decision = real.side(side).get(resource), entry.decisions.get((side, resource))
            if amount == wanted.side(side).get(resource):
                continue
            entry.put(side, resource, amount)
            if amount is None:
                entry.decisions.pop((side, resource), None)
                text = f"{entry.container} has no field for {resource}, so that is left out."
                sizing.note(Reading.OPERATOR_IGNORES, entry.container.path, text)
            elif decision:
                bound = Bound(amount, "what its operator's fields allow")
                entry.decisions[side, resource] = replace(decision, amount=amount, held_by=bound)
            else:
                basis = "computed by its operator from the new sizes"
                entry.decisions[side, resource] = Decision(
                    amount, "operator", basis, cause[0].owner
                )
