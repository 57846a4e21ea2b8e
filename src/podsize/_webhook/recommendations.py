"""The output of `podsize recommend -o json`, as resizes for the pods that it covers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from podsize._model.amounts import CPU, MEMORY, ceil_div, step_of
from podsize._model.document import Document
from podsize._model.errors import PodsizeError
from podsize._model.fields import Field
from podsize._policy.overrides import Resize
from podsize._sources.files import read_source
from podsize._webhook.owners import Owner
from podsize._yaml.source import Place, parse

Resizes = Mapping[str, Resize]


class _Advice(NamedTuple):
    kind: str
    """Empty where the usage came with no manifest, like `pod_set`."""
    pod_set: str
    container: str
    resizes: Resizes


class Recommendations:
    def __init__(self, entries: Iterable[Field] = ()) -> None:
        self._by_workload: dict[tuple[str, str], list[_Advice]] = {}
        for entry in entries:
            namespace, workload, container = (
                entry[key].required().text() for key in ("namespace", "workload", "container")
            )
            advice = _Advice(entry["kind"].text(), entry["podSet"].text(), container, _read(entry))
            self._by_workload.setdefault((namespace, workload), []).append(advice)

    def for_pod(self, namespace: str, owners: Sequence[Owner]) -> dict[str, Resizes]:
        """By container, from the first owner that the file knows."""
        for owner in owners:
            listed = self._by_workload.get((namespace, owner.name), ())
            # Advice for the exact kind comes last, and so wins.
            if found := sorted((a for a in listed if a.kind in ("", owner.kind)), key=_precision):
                return {a.container: a.resizes for a in _of_pod_set(found, owner.pod_set)}
        return {}


def _precision(advice: _Advice) -> tuple[bool, bool]:
    return bool(advice.kind), bool(advice.pod_set)


def _of_pod_set(found: list[_Advice], name: str) -> list[_Advice]:
    names = {advice.pod_set.lower() for advice in found} - {""}
    # The pods of a kind that podsize knows only from the policy do not name their pod set.
    wanted = names if name == "main" and len(names) == 1 else {name.lower()}
    return [advice for advice in found if not advice.pod_set or advice.pod_set.lower() in wanted]


def _read(entry: Field) -> Resizes:
    new, old = entry["recommended"], entry["current"]
    requests, limits = new["requests"].amounts(), new["limits"].amounts()
    old_requests, old_limits = old["requests"].amounts(), old["limits"].amounts()
    resizes = {}
    for resource in (CPU, MEMORY):
        request, limit = (_whole(resource, side.get(resource, 0)) for side in (requests, limits))
        if request < 0:
            new["requests"][resource].expected("at least 0")
        elif request:
            moved = request != old_requests.get(resource, request)
            keep_limit = moved and request <= limit == old_limits.get(resource)
            resizes[resource] = Resize(request, keep_limit, 0 if keep_limit else limit)
    return resizes


def _whole(resource: str, amount: int) -> int:
    return ceil_div(amount, step_of(resource)) * step_of(resource)


def read_recommendations(path: str) -> Recommendations:
    source = read_source(path)
    excerpts = parse(source)
    value = excerpts[0].value if len(excerpts) == 1 else None
    if not isinstance(value, dict) or "recommendations" not in value:
        raise PodsizeError(f"{source.name}: this is not the output of podsize recommend -o json.")
    root = Field.root(Document(value, source.name, Place(excerpts[0])))
    if root["schemaVersion"].integer(1) != 1:
        root["schemaVersion"].invalid("is that of a newer podsize. Upgrade the webhook.")
        root.reporter.raise_errors()
    recommendations = Recommendations(root["recommendations"].items())
    root.reporter.raise_errors()
    return recommendations
