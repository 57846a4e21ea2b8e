"""Loads one project's kinds on first use."""

from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module

from msgspec.structs import replace

from podsize._kinds.described.kinds import custom_kind
from podsize._kinds.kind import Kind, Lookup, Translation
from podsize._kinds.packaged.descriptions import descriptions
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import CustomKind, Defaults, OperatorContainer

_UNREADABLE = (Reading.INVALID_FIELD.slug, Reading.INVALID_QUANTITY.slug)
_REFUSED = "The API server or the operator refuses it."


@cache
def load(file: str) -> dict[str, Kind]:
    """Return the kinds of a module or YAML file below this folder, by name."""
    kinds: Sequence[Kind]
    if file.endswith(".py"):
        kinds = import_module(f"{__package__}.{file.removesuffix('.py').replace('/', '.')}").KINDS
    else:
        kinds = [custom_kind(description) for description in descriptions(file)]
    return {kind.name: _with_refusals_explained(kind) for kind in kinds}


def description_of(file: str, name: str) -> CustomKind | None:
    """Return None for a kind that a module defines, and not a YAML file."""
    described = () if file.endswith(".py") else descriptions(file)
    return next((each for each in described if each.kind == name), None)


def with_own_defaults(file: str, entry: CustomKind) -> Kind:
    """Give a packaged kind the defaults that the policy states, so that none is assumed."""
    described = description_of(file, entry.kind)
    assert described

    def changed(rule: OperatorContainer) -> OperatorContainer:
        if rule.name not in entry.defaults:
            return rule
        old, own = rule.defaults or Defaults(), entry.defaults[rule.name]
        requests, limits = (
            {resource: size for resource, size in sizes.items() if size}
            for sizes in (old.requests | own.requests, old.limits | own.limits)
        )
        return replace(rule, defaults=replace(old, requests=requests, limits=limits, setting=""))

    roles = (
        replace(role, operator_containers=tuple(map(changed, role.operator_containers)))
        for role in described.roles
    )
    return _with_refusals_explained(custom_kind(replace(described, roles=tuple(roles))))


def _with_refusals_explained(kind: Kind) -> Kind:
    return replace(kind, translation=partial(_explained, kind.translation))


def _explained(translation: Translation, manifest: Manifest, root: Field, look: Lookup) -> Workload:
    """Add to each finding on a field that cannot be read that the object is refused."""
    reporter = root.reporter
    earlier = set(reporter.findings)
    workload = translation(manifest, root, look)
    reporter.findings = {
        replace(found, text=f"{found.text} {_REFUSED}")
        if found.code in _UNREADABLE and found not in earlier
        else found: None
        for found in reporter.findings
    }
    return workload
