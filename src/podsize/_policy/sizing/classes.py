"""Which class a container has, and the CPU and other resources that it gives."""

from podsize._model.errors import did_you_mean, shown
from podsize._model.findings.codes import Sizing
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import ComputeClass, ExtraResources
from podsize._model.results.decisions import Decision
from podsize._model.values.amounts import CPU, GI, MEMORY, WHOLE, ceil_div, format_amount
from podsize._policy.sizing.clamping import clamped_request, settle
from podsize._policy.sizing.pod_sizing import ContainerSizing, PodSizing

_NO_EXTRAS = ExtraResources()


def choose_classes(sizing: PodSizing) -> None:
    catalog = sizing.catalog
    for entry in sizing.editable:
        choice = entry.asks.class_name
        entry.compute_class = catalog.classes.get(choice.value) if choice else catalog.default
        if entry.compute_class:
            continue
        if choice and (catalog.has_policy or catalog.classes):
            hint = did_you_mean(choice.value, catalog.classes) or " Add it to the policy."
            text = f"{choice.source} names the class {shown(choice.value)}, which does not exist."
            sizing.note(Sizing.UNKNOWN_CLASS, choice.path, text + hint)
        elif choice:
            text = (
                f"there is no policy to look up the class {shown(choice.value)} in. Give --policy."
            )
            asked_now = choice.origin == "flag"
            sizing.note(
                Sizing.UNKNOWN_CLASS, choice.path, text, "error" if asked_now else "warning"
            )
        elif catalog.policy.require_class and not entry.container.is_injected:
            sizing.note(
                Sizing.CLASS_REQUIRED,
                entry.container.path,
                f"{entry.container} has no class, and the policy requires one. "
                "Annotate it with podsize.dev/class, or make a class the default.",
            )


def size_cpu(sizing: PodSizing) -> None:
    if sizing.pod_set.pod.has_pod_level_values:
        return
    wanted = [(entry, cpu) for entry in sizing.editable if (cpu := _class_cpu(entry))]
    if not sizing.is_bounded:
        for entry, (amount, basis) in wanted:
            entry.decide("requests", CPU, Decision(amount, "class", basis, "policy"))
        return
    requests = [clamped_request(sizing, entry, CPU, amount) for entry, (amount, _) in wanted]
    settle(sizing, requests)
    for request, (entry, (_, basis)) in zip(requests, wanted, strict=True):
        decision = Decision(request.current, "class", basis, "policy", request.held_by)
        entry.decide("requests", CPU, decision)


def _class_cpu(entry: ContainerSizing) -> tuple[int, str] | None:
    compute_class = entry.compute_class
    if CPU in entry.requests or CPU in entry.limits or not compute_class:
        return None
    cores, per = (compute_class.cpu_per_gi or 0).as_integer_ratio()
    memory = entry.request(MEMORY) or 0
    if cores * memory <= 0:
        return None
    reason = (
        f"{format_amount(CPU, ceil_div(cores * WHOLE, per))} per Gi in class {compute_class.name} "
        f"× {format_amount(MEMORY, memory)} of memory"
    )
    return ceil_div(cores * memory * WHOLE, per * GI), reason


def add_extras(sizing: PodSizing) -> None:
    """A class's other resources go to the containers that name it, else to the first one."""
    for entry in sizing.editable:
        compute_class = entry.compute_class
        if not compute_class or compute_class.resources == _NO_EXTRAS:
            continue
        naming = [
            r for r in sizing.editable if r.compute_class is compute_class and _names_class(r)
        ]
        own = (r for r in sizing.editable if not r.container.is_injected)
        first = next((r for r in own if r.container.role == "app"), None)
        if entry in naming or (entry is first and not naming):
            _add_extras_to(entry, compute_class)


def _names_class(entry: ContainerSizing) -> bool:
    return bool(entry.asks.class_name and entry.asks.class_name.names_container)


def _add_extras_to(entry: ContainerSizing, compute_class: ComputeClass) -> None:
    extras, reason = compute_class.resources, f"the resources of class {compute_class.name}"
    declared = {*entry.requests, *entry.limits}
    for side, amounts in zip(SIDES, (extras.requests, extras.limits), strict=True):
        for resource, amount in amounts.items():
            if resource not in declared:
                entry.decide(side, resource, Decision(int(amount), "class", reason, "policy"))
