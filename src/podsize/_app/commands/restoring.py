"""`verify --write`: the plan that undoes the resizes which hurt, and the floors for the policy."""

import os
from collections.abc import Collection, Iterator, Sequence
from glob import escape

from msgspec import Struct
from msgspec.structs import replace

from podsize._advice.autoscaling.targets import UtilizationTarget, target_edits, targets_of
from podsize._advice.resizes.restoring import floor_keys, move_back, restoration_of
from podsize._advice.safety.subject import NAMES
from podsize._advice.usage.history import ContainerHistory
from podsize._app.commands.measuring import unwritable_objects
from podsize._app.planning import EnvironmentPlan, only_targets
from podsize._app.policy_file import DEFAULT_POLICY
from podsize._app.run import Run
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._model.objects.pod import Container
from podsize._model.policy.recommend_rules import RecommendSettings
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.verification import JudgedResize
from podsize._model.values.keys import Key
from podsize._policy.overrides.flags import ContainerKey, Overrides, Resize
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import Checkout
from podsize._yaml.editing.rewriting import splices_to_value
from podsize._yaml.source import TextFile, parse

_NEW_POLICY = {"apiVersion": "podsize.dev/v1", "kind": "Policy"}


class MeasuredContainer(Struct):
    """One container of a workload, with the histories of all its pods."""

    workload: Key
    pod_set: str
    name: str
    histories: list[ContainerHistory]
    settings: RecommendSettings
    is_job: bool
    is_autoscaled: bool = False
    environment: str | None = None
    written: tuple[Key, Container] | None = None
    """The object that holds its template, and its size there."""
    resizes: list[JudgedResize] = []

    @property
    def title(self) -> str:
        return f"{self.workload.namespace}/{self.workload.name}/{self.name}"

    @property
    def is_hurting(self) -> bool:
        return any(resize.in_force for resize in self.resizes)

    @property
    def is_recorded(self) -> bool:
        return any(history.sizes for history in self.histories)


def restoring_plan(
    run: Run, plan: EnvironmentPlan, tracked: Sequence[MeasuredContainer]
) -> tuple[EnvironmentPlan, list[Json]]:
    """Return the plan that restores what hurt in one environment, and the rules for the policy."""
    resizes: dict[ContainerKey, dict[str, Resize]] = {}
    rules: list[Json] = []
    origin = plan.environment.origin
    has_others = origin and len(origin.environments) + len(origin.unread) > 1
    for each in tracked:
        if not (each.written and each.is_hurting):
            continue
        holder, container = each.written
        asks, floors = restoration_of(each.resizes, container)
        if not container.is_resizable:
            run.listener.note(f"note: {each.title} has no field for its size. Restore it by hand.")
            continue
        if asks:
            resizes[holder, each.pod_set, each.name] = asks
        else:
            run.listener.note(f"note: the files no longer hold the size that hurt {each.title}.")
        if keys := floor_keys(floors, each.settings):
            names = holder.name, *[each.pod_set] * (each.pod_set != "main"), each.name
            scope = {"target": "/".join(map(escape, names)), "namespace": holder.namespace}
            if has_others and each.environment:
                scope["environment"] = escape(each.environment)
            rules.append(scope | keys)
    resized = run.plan(plan.environment, Overrides(resizes=resizes))
    return only_targets(_with_targets(run, plan, resized, tracked)), rules


def _with_targets(
    run: Run, plan: EnvironmentPlan, resized: EnvironmentPlan, tracked: Sequence[MeasuredContainer]
) -> EnvironmentPlan:
    """Return the plan in which the HPAs' targets follow the requests that `resized` restores."""
    policy, before = run.policy or PolicySpec(), plan.analysis
    hurt = {(e.workload, e.pod_set, e.name): e for e in tracked if e.is_hurting}

    def moved(unwritable: Collection[Key]) -> Iterator[UtilizationTarget]:
        for target in targets_of(before, policy, unwritable)[0]:
            own = [hurt[key] for p in target.places if (key := p.names_in(before)) in hurt]
            # If the HPA scaled out after the cut, its target was not moved, and is right again.
            if own and not any(r.has_scaled_out for e in own for r in e.resizes if r.in_force):
                move_back(target, before, resized.analysis, min(e.settings.max_target for e in own))
            if target.moved_to:
                yield target

    def plan_with(targets: Sequence[UtilizationTarget]) -> EnvironmentPlan:
        edits = target_edits((each for each in targets if not each.obstacle), policy)
        return run.plan(plan.environment, replace(resized.overrides, edits=edits))

    if not (targets := list(moved(()))):
        return resized
    result = plan_with(targets)
    if missed := unwritable_objects(result):
        result = plan_with(targets := list(moved(missed)))
    for target in targets:
        run.listener.note(f"note: {_describe_move(target)}")
    return result


def _describe_move(target: UtilizationTarget) -> str:
    name = f"{target.workload.key.namespace}/{target.autoscaler.name}"
    what = f"the {NAMES[target.resource]} target of HPA {name}"
    change = f"from {target.percent}% to {target.moved_to}%"
    if target.obstacle:
        return f"move {what} {change} by hand, as the request goes back. The HPA {target.obstacle}."
    return f"{what} moves {change} with the request, to add pods at the same usage as now."


def adding_rules(path: str | None, rules: Sequence[Json], checkout: Checkout) -> FileEdit:
    """Return the edit that appends `recommend` rules to the policy, or that creates one."""
    if path == "-":
        raise PodsizeError("a floor cannot be put in a policy on standard input. Give a file.")
    is_new = path is None and not os.path.lexists(DEFAULT_POLICY)
    name = path or DEFAULT_POLICY
    source = TextFile.decode(name, b"") if is_new else checkout.read(name)
    data: Json = _NEW_POLICY if is_new else parse(source)[0].value
    # An empty policy undoes what another one wrote, and it takes a deciding key to keep it so.
    spec = data.get("spec") or ({} if is_new else {"classes": []})
    value = {**data, "spec": {**spec, "recommend": [*(spec.get("recommend") or ()), *rules]}}
    return FileEdit(source, splices_to_value(source, value), creates=is_new)
