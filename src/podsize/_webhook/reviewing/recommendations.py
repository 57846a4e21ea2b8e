"""The output of `podsize recommend -o json`, as resizes for the pods that it covers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from podsize._kinds.owners.resolver import pod_set_among
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES, Resources, Side
from podsize._model.results.analysis import PlannedContainer
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, format_amount, step_of
from podsize._policy.overrides.flags import Resize
from podsize._policy.sizing.proportion import scaled_limit
from podsize._system.files import read_source
from podsize._webhook.reviewing.owners import Owner
from podsize._yaml.source import Place, parse


class ContainerAdvice(NamedTuple):
    kind: str
    """Empty where the usage came with no manifest, like `pod_set`."""
    pod_set: str
    container: str
    resizes: Mapping[str, Resize]
    held: tuple[str, ...]
    """The resources whose advice is only right together with a new target for an HPA."""
    current: Resources | None
    """The sizes for which the advice was made. None if the usage did not record them."""
    recommended: Resources
    may_lower: bool = True
    """Advice that was made without the current sizes did not check whether a cut is safe."""

    def change_in(self, container: PlannedContainer) -> str | None:
        """Say how a container, planned without advice, differs from the one that was advised."""
        for resource in (MEMORY, CPU):
            if self.current is None or self._is_written(container, resource):
                continue
            for side in SIDES:
                if not _has_value(container, self.current, side, resource):
                    now, then = (
                        _spell(resource, sizes.side(side).get(resource))
                        for sizes in (container.admitted, self.current)
                    )
                    return f"its {resource} {side[:-1]} is {now}, and the advice was for {then}"
        return None

    def pending_for(self, container: PlannedContainer) -> "ContainerAdvice":
        """Leave out the resources whose advice has since been written."""
        done = [r for r in (CPU, MEMORY) if self._is_written(container, r)]
        return self._replace(
            resizes={r: resize for r, resize in self.resizes.items() if r not in done},
            held=tuple(r for r in self.held if r not in done),
        )

    def unchecked_cuts(self, container: PlannedContainer) -> list[str]:
        """List the resources that the advice would lower, and may not."""
        now = container.admitted

        def lowers(resource: str, resize: Resize) -> bool:
            limit = now.limits.get(resource) or math.inf
            return resize.request < now.requests.get(resource, 0) or 0 < (resize.limit or 0) < limit

        return [r for r, each in self.resizes.items() if not self.may_lower and lowers(r, each)]

    def _is_written(self, container: PlannedContainer, resource: str) -> bool:
        return all(_has_value(container, self.recommended, side, resource) for side in SIDES)


def _has_value(container: PlannedContainer, sizes: Resources, side: Side, resource: str) -> bool:
    if expected := _whole(resource, sizes.side(side).get(resource, 0)):
        return expected == _whole(resource, container.admitted.side(side).get(resource, 0))
    # The advice may have been made without the LimitRange or the policy that fills this gap.
    decision = container.decisions.get((side, resource))
    is_annotated = decision is not None and decision.origin == "annotation"
    return not (container.declared.side(side).get(resource) or is_annotated)


def _spell(resource: str, amount: int | None) -> str:
    return format_amount(resource, amount) if amount else "none"


class Recommendations:
    def __init__(self, entries: Iterable[Field] = (), *, include_review: bool = False) -> None:
        self._by_workload: dict[tuple[str, str], list[ContainerAdvice]] = {}
        for entry in entries:
            place = entry["namespace"].required().text(), entry["workload"].required().text()
            advice = _read_advice(entry)
            # Files from before `change` hold only advice that was meant to be applied.
            if entry["change"].text("safe") != "safe" and not include_review:
                advice = advice._replace(resizes={}, held=())
            advice = advice._replace(may_lower=include_review or advice.current is not None)
            self._by_workload.setdefault(place, []).append(advice)

    def for_pod(self, namespace: str, owners: Sequence[Owner]) -> dict[str, ContainerAdvice]:
        """Return each container's advice, from the first owner that the file knows."""
        for owner in owners:
            listed: Sequence[ContainerAdvice] = self._by_workload.get((namespace, owner.name), ())
            if owner.by_role:
                listed = [a for a in listed if a.pod_set.lower() == owner.pod_set.lower()]
            # Advice for the exact kind comes last, and so wins.
            if found := sorted((a for a in listed if a.kind in ("", owner.kind)), key=_precision):
                return {a.container: a for a in _of_pod_set(found, owner)}
        return {}


def _precision(advice: ContainerAdvice) -> tuple[bool, bool]:
    return bool(advice.kind), bool(advice.pod_set)


def _of_pod_set(found: list[ContainerAdvice], owner: Owner) -> list[ContainerAdvice]:
    names = dict.fromkeys(advice.pod_set for advice in found if advice.pod_set)
    role = None if owner.pod_set == "main" else owner.pod_set
    wanted = pod_set_among(names, role, owner.name, owner.pod)
    return [advice for advice in found if advice.pod_set in ("", wanted)]


def _read_advice(entry: Field) -> ContainerAdvice:
    kind, resizes = entry["kind"].text(), _read_resizes(entry["recommended"], entry["current"])
    targets = {target["resource"].text() for target in entry["targets"].items()}
    return ContainerAdvice(
        kind,
        kind and entry["podSet"].text(),
        entry["container"].required().text(),
        {resource: resize for resource, resize in resizes.items() if resource not in targets},
        tuple(resource for resource in resizes if resource in targets),
        _read_sizes(entry["current"]) if entry["current"].value is not None else None,
        _read_sizes(entry["recommended"]),
    )


def _read_sizes(size: Field) -> Resources:
    return Resources(*(size[side].amounts() for side in SIDES))


def _read_resizes(new: Field, old: Field) -> dict[str, Resize]:
    """Read only the values that the advice changes."""
    sides = [size[side].amounts() for size in (new, old) for side in SIDES]
    resizes = {}
    for resource in (CPU, MEMORY):
        request, limit, old_request, old_limit = (
            _whole(resource, s.get(resource, 0)) for s in sides
        )
        if request < 0:
            new["requests"][resource].expected("at least 0")
        elif request and (request, limit) != (old_request, old_limit):
            resizes[resource] = _resize(resource, request, limit, old_request, old_limit)
    return resizes


def _resize(resource: str, request: int, limit: int, old_request: int, old_limit: int) -> Resize:
    """A limit that is advised in proportion stays so if a bound moves the request."""
    if not (limit or old_limit):
        return Resize(request)
    if request <= limit == old_limit:
        return Resize(request, keep_limit=True)
    if old_limit and limit >= scaled_limit(resource, old_request, old_limit, request):
        return Resize(request, least_limit=limit)
    return Resize(request, limit=limit)


def _whole(resource: str, amount: int) -> int:
    return ceil_div(amount, step_of(resource)) * step_of(resource)


def read_recommendations(path: str, *, include_review: bool = False) -> Recommendations:
    source = read_source(path)
    excerpts = parse(source)
    value = excerpts[0].value if len(excerpts) == 1 else None
    if not isinstance(value, dict) or "recommendations" not in value:
        raise PodsizeError(f"{source.name}: this is not the output of podsize recommend -o json.")
    root = Field.root(Document(value, source.name, Place(excerpts[0])))
    if root["schemaVersion"].integer(1) != 1:
        root["schemaVersion"].invalid("is that of a newer podsize. Upgrade the webhook.")
        root.reporter.raise_errors()
    recommendations = Recommendations(
        root["recommendations"].items(), include_review=include_review
    )
    root.reporter.raise_errors()
    return recommendations
