"""The resource groups of a ClusterQueue or Cohort, checked as Kueue checks them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from podsize._model.findings.codes import Queues
from podsize._model.objects.fields import Field

FlavorResource = tuple[str, str]
FlavorUsage = Mapping[FlavorResource, int]

_QUOTA_FIELDS = ("name", "nominalQuota", "borrowingLimit", "lendingLimit")


class FlavorQuota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


def read_groups(
    spec: Field, parent: Field, *, is_cohort: bool
) -> tuple[tuple[ResourceGroup, ...], dict[FlavorResource, FlavorQuota]]:
    """`parent` is the field that names the cohort above."""
    groups, quotas = [], {}
    covered, flavors = set[str](), set[str]()
    for group in spec["resourceGroups"].items():
        group.check_spelling(("coveredResources", "flavors"))
        resources = tuple(_once(item, covered) for item in _some(group["coveredResources"]))
        names = []
        for flavor in _some(group["flavors"]):
            names.append(_once(flavor["name"], flavors))
            for resource, entry in _entries(flavor["resources"], resources):
                quotas[names[-1], resource] = _quota(entry, parent, is_cohort)
        groups.append(ResourceGroup(resources, tuple(names)))
    return tuple(groups), quotas


def _some(field: Field) -> list[Field]:
    if field.value in (None, []):
        field.invalid("is missing or empty. Add it.", Queues.INVALID_QUEUE)
    return field.items()


def _once(field: Field, seen: set[str]) -> str:
    name = field.required().text()
    if name and name in seen:
        field.invalid(f"repeats {name}, which may only appear once.", Queues.INVALID_QUEUE)
    seen.add(name)
    return name


def _entries(field: Field, covered: tuple[str, ...]) -> Iterator[tuple[str, Field]]:
    faults = field.reporter.errors
    entries = field.items()
    names = tuple(entry["name"].required().text() for entry in entries)
    if covered and names != covered and field.reporter.errors == faults:
        pairs = zip(entries, names, covered, strict=False)
        odd = next((entry["name"] for entry, name, due in pairs if name != due), field)
        text = f"does not follow coveredResources. List {', '.join(covered)}, in that order."
        odd.invalid(text, Queues.INVALID_QUEUE)
    return zip(names, entries, strict=True)


def _quota(entry: Field, parent: Field, is_cohort: bool) -> FlavorQuota:
    entry.check_spelling(_QUOTA_FIELDS)
    nominal = queue_amount(entry["nominalQuota"].required())
    limits = entry["borrowingLimit"], entry["lendingLimit"]
    borrowing, lending = map(queue_amount, limits)
    for limit in (limit for limit in limits if limit and not parent.value):
        limit.invalid(
            f"needs spec.{parent.path[-1]}. Set that, or remove it.", Queues.INVALID_QUEUE
        )
    if not is_cohort and nominal is not None and (lending or 0) > nominal:
        limits[1].invalid("is above nominalQuota. Lower it.", Queues.INVALID_QUEUE)
    return FlavorQuota(nominal or 0, borrowing, lending)


def object_name(field: Field) -> str:
    name = field.text()
    if name and not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", name):
        text = "may only have lower-case letters, digits, and dashes or dots between them."
        field.invalid(text, Queues.INVALID_QUEUE)
    return name


def queue_amount(field: Field) -> int | None:
    amount = field.amount() if field else None
    if amount is not None and amount < 0:
        field.invalid("must not be negative.", Queues.INVALID_QUEUE)
        return None
    return amount
