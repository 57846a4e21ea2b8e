"""Which value carries each change to a rendered object."""

from collections.abc import Iterator
from typing import Any

from podsize._engine.changes.layers import is_amount
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.spec import PolicySpec
from podsize._model.values.keys import Path
from podsize._model.wording import some_of
from podsize._policy.overrides.flags import Flag
from podsize._sources.helm.bare import BareRelease
from podsize._sources.helm.probing.probes import (
    MOST_RENDERS,
    RenderedField,
    find_overrides,
    find_values,
)
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._write.helm.changes import ReleaseChanges
from podsize._write.helm.edits import FieldEdit
from podsize._write.request import ObjectField


class Router:
    """It probes one release for the value that feeds each changed field."""

    def __init__(
        self, changes: ReleaseChanges, sandbox: Sandbox, policy: PolicySpec | None
    ) -> None:
        self.changes, self.sandbox = changes, sandbox
        self.routes: dict[RenderedField, Path] = {}
        """This gives the path of each field's value, once `probe` has run."""
        self.fed: dict[Path, set[RenderedField]] = {}
        """This gives all sizes that each value was seen to reach."""
        mapped = policy.helm.resources if policy else {}
        self._mapping = [
            Flag(target, tuple(target.split("/")), parse_path(mapped[target]))
            for target in sorted(mapped, key=lambda target: target.count("/"))
        ]
        self._gave_up = False

    def probe(self, wants: list[FieldEdit]) -> PodsizeError | None:
        """Find the values for these edits. Several releases may do this side by side."""
        sandbox = self.sandbox
        try:
            self.routes = dict(self._mapped(sandbox.values, wants))
            unmapped = [want.field for want in wants if want.field not in self.routes]
            found, self._gave_up, self.fed = find_values(sandbox, unmapped)
            self.routes |= found | find_overrides(sandbox, _crowded(wants, found, self.fed))
        except PodsizeError as error:
            return error
        return None

    def reachable(self, wants: list[FieldEdit]) -> list[FieldEdit]:
        """Return the edits for which `probe` found values, and warn of the others."""
        changes, gave_up = self.changes, self._gave_up
        lost = {want.group: want for want in wants if want.field not in self.routes}
        places: dict[RenderedField, list[FieldEdit]] = {}
        for group, want in lost.items():
            block = group.path[:-1] if is_amount(want.field.path) else group.path
            places.setdefault(RenderedField(group.identity, block), []).append(want)
        advice = changes.advice("give the template a value for it")
        if isinstance(changes.release, BareRelease) and changes.release.flags:
            advice += " Note that --set beats every values file."
        if lost and gave_up:
            self._warn_of_giving_up([missed[0] for missed in places.values()])
        for missed in () if gave_up else places.values():
            sizes = changes.describe(*(want.field for want in missed))
            text = f"no value of the chart reaches {sizes}, so it stays. {advice}"
            changes.warn(Writing.NO_HELM_VALUE, missed[0].change, text, cause=advice)
        left = (want for want in wants if want.group in lost)
        changes.missed += (ObjectField(want.change.manifest.key, want.edit.path) for want in left)
        return [want for want in wants if want.group not in lost]

    def _warn_of_giving_up(self, missed: list[FieldEdit]) -> None:
        fields = some_of((self.changes.named(want.field) for want in missed), most=3)
        text = (
            f"podsize stopped looking for values after {MOST_RENDERS} renders, as its trial values "
            f"kept breaking the templates. These stay as they are: {fields}. "
            "Name their values under helm.resources in the policy."
        )
        self.changes.warn(Writing.PROBING_STOPPED, missed[0].change, text)

    def _mapped(self, values: Json, wants: list[FieldEdit]) -> Iterator[tuple[RenderedField, Path]]:
        for field in (want.field for want in wants):
            names = self.changes.container_at(field)
            for rule in (rule for rule in self._mapping if names and rule.matches(*names)):
                if not _leads_somewhere(values, rule.value):
                    cause = f"the policy maps {rule.option} to {path_text(rule.value)}"
                    raise PodsizeError(f"{self.changes.label}: {cause}, which is no mapping.")
                yield field, (*rule.value, *field.path[-2:])

    def route_of(self, want: FieldEdit) -> Path:
        return self.routes[want.field]

    def path_of(self, want: FieldEdit) -> Path:
        """Return where the edit goes. A node selector's key lies one step below its route."""
        return *self.route_of(want), *want.edit.path[len(want.field.path) :]


def _crowded(
    wants: list[FieldEdit], found: dict[RenderedField, Path], fed: dict[Path, set[RenderedField]]
) -> list[RenderedField]:
    """Return the sizes of each container that shares a value with one that must differ."""
    values = {w.field: w.edit.value for w in wants if w.field in found and is_amount(w.field.path)}
    blocks = {
        (field.identity, field.path[:-2])
        for field, value in values.items()
        if any(other not in values or values[other] != value for other in fed.get(found[field], ()))
    }
    return [field for field in values if (field.identity, field.path[:-2]) in blocks]


def _leads_somewhere(values: Json, path: Path) -> bool:
    """Whether a mapping is at `path`, or can be put there."""
    value: Any = values
    for step in path:
        fits = isinstance(value, dict | None) if isinstance(step, str) else dig(value, (step,))
        if not fits:
            return False
        value = dig(value, (step,))
    return isinstance(value, dict | None)
