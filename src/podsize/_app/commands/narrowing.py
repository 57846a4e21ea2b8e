"""A plan's report on only some of its workloads."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from podsize._advice.pod_sets import is_selected
from podsize._app.planning import EnvironmentPlan
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.objects.selectors import Selector
from podsize._model.results.analysis import PlannedWorkload


def narrowed(
    plans: Sequence[EnvironmentPlan], selector: Selector, names: Sequence[str]
) -> list[EnvironmentPlan]:
    """The other workloads still count toward the fit, so their errors stay too."""
    every = [workload for plan in plans for workload in plan.analysis.workloads]
    for name in names:
        if not any(_is_named(workload, name) for workload in every):
            hint = did_you_mean(name, [workload.key.name for workload in every])
            raise PodsizeError(f"--name {name}: no counted workload has this name.{hint}")

    def is_wanted(workload: PlannedWorkload) -> bool:
        return (not names or any(_is_named(workload, name) for name in names)) and (
            not selector or any(is_selected(selector, workload, each) for each in workload.pod_sets)
        )

    if not any(map(is_wanted, every)):
        among = " of that name" if names else ""
        raise PodsizeError(f"--selector matches the labels of no workload{among} and of no pod.")
    kept = []
    for plan in plans:
        whole = plan.analysis
        wanted = tuple(filter(is_wanted, whole.workloads))
        others = {each.key for each in whole.workloads} - {each.key for each in wanted}
        findings = tuple(f for f in whole.findings if f.severity == "error" or f.key not in others)
        if wanted or whole.uncounted or any(each.severity == "error" for each in findings):
            kept.append(replace(plan, analysis=replace(whole, workloads=wanted, findings=findings)))
    return kept


def _is_named(workload: PlannedWorkload, glob: str) -> bool:
    key = workload.key
    spellings = key.name, f"{key.namespace}/{key.name}", f"{key.kind}/{key.name}"
    return any(fnmatchcase(each.lower(), glob.lower()) for each in spellings)
