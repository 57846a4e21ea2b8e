"""Totals of the advice for each value of a label, such as each team."""

from collections.abc import Sequence

from podsize._advice.pod_sets import labels_of
from podsize._advice.totals.savings import summed
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Advice, AdviceGroup, Recommendation


def groups_of(advice: Advice, plans: Sequence[Analysis], label: str) -> tuple[AdviceGroup, ...]:
    """The largest saving comes first, and the workloads without the label last."""
    values = {
        (plan.environment, *workload.key[1:], pod_set.name): labels_of(workload, pod_set).get(label)
        for plan in plans
        for workload in plan.workloads
        for pod_set in workload.pod_sets
    }
    members: dict[str | None, list[Recommendation]] = {}
    for each in advice.recommendations:
        value = values[
            each.environment, each.kind or "", each.namespace, each.workload, each.pod_set
        ]
        members.setdefault(None if value is None else str(value), []).append(each)
    groups = (
        AdviceGroup(
            label,
            value,
            containers=len(own),
            to_resize=sum(each.changes for each in own),
            for_review=sum(each.changes and each.change == "review" for each in own),
            savings=savings,
        )
        for value, own in members.items()
        if (savings := summed([each.saving for each in own if each.saving]))
    )
    return tuple(sorted(groups, key=lambda g: (g.value is None, -g.savings.worth, g.value)))
