"""podsize's own injectors joined with the policy's."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import fields, replace

from podsize._model.policy.injectors import Condition, Injector, ObjectSource
from podsize._model.policy.sections import Size
from podsize._model.values.amounts import parse_amount

DATA = Path(__file__).with_name("injectors.yaml")


@cache
def packaged() -> tuple[Injector, ...]:
    return msgspec.yaml.decode(
        DATA.read_bytes(),
        type=tuple[Injector, ...],
        dec_hook=lambda _, text: Size(parse_amount(text)),
    )


def injectors_with(own: Sequence[Injector]) -> Sequence[Injector]:
    """Return the injectors in the order in which they act. The policy's new ones come last."""
    if not own:
        return packaged()
    found = {injector.name: injector for injector in packaged()}
    for entry in own:
        blank, known = Injector(entry.name), found.get(entry.name)
        values = ((field.name, getattr(entry, field.name)) for field in fields(entry))
        given = {name: value for name, value in values if value != getattr(blank, name)}
        found[entry.name] = replace(known, **given) if known else entry
    return [_with_revisions(injector) for injector in found.values()]


def _with_revisions(injector: Injector) -> Injector:
    label, installed = injector.revision_label, injector.revisions

    def narrowed(condition: Condition) -> Condition:
        on_namespace, on_pod = (
            {**labels, label: installed} if label in labels else labels
            for labels in (condition.namespace_labels, condition.pod_labels)
        )
        return replace(condition, namespace_labels=on_namespace, pod_labels=on_pod)

    return replace(injector, when=tuple(map(narrowed, injector.when))) if installed else injector


def sources_of(injectors: Sequence[Injector]) -> list[ObjectSource]:
    return [c.sized_by for injector in injectors for c in injector.containers if c.sized_by]
