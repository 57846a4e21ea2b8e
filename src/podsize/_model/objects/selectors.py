"""Label selectors, and an index for finding what they match."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from podsize._model.errors import InvalidValueError, shown
from podsize._model.objects.fields import Field

T = TypeVar("T")

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
NODE_OPERATORS = (*LABEL_OPERATORS, "Gt", "Lt")

_TERM = r"(!)?\s*([\w./-]+)(?:\s*(==|!=|=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]+)\))?"
_INTEGER = re.compile("[+-]?[0-9]{1,19}")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """`value` is None where the label is absent."""
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not all(map(_INTEGER.fullmatch, (value, self.values[0]))):
            return False
        difference = int(value) - int(self.values[0])
        return difference > 0 if self.operator == "Gt" else difference < 0


Selector = tuple[Requirement, ...]


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(rule.accepts(labels.get(rule.key)) for rule in selector)


def equal_to(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels))


def read_requirements(
    field: Field, operators: tuple[str, ...] = LABEL_OPERATORS, key: str = "key"
) -> Selector:
    rules = []
    for item in field.items():
        operator = item["operator"].required().choice(*operators)
        values = tuple(sorted(value.text() for value in item["values"].items()))
        if not values and operator not in ("Exists", "DoesNotExist"):
            item["values"].invalid(f"is missing or empty, and {operator} needs a value.")
            values = ("",)
        rules.append(Requirement(item[key].required().text(), operator, values))
    return tuple(rules)


def read_selector(field: Field) -> Selector | None:
    """None if it is absent, and so matches nothing."""
    if not field:
        return None
    return equal_to(field["matchLabels"].texts()) + read_requirements(field["matchExpressions"])


def parse_selector(text: str) -> Selector:
    """Read a selector in the form that kubectl's `--selector` takes."""
    rules = []
    for term in re.split(r",(?![^(]*\))", text):
        if not (match := re.fullmatch(_TERM, term.strip())) or (
            match[1] and any(match.groups()[2:])
        ):
            raise InvalidValueError(
                f"{shown(term)} is not a selector. Write team=shop, tier!=db or 'env in (a,b)'."
            )
        absent, key, sign, value, word, values = match.groups()
        if sign or word:
            operator = "NotIn" if sign == "!=" or word == "notin" else "In"
            listed = [value] if sign else [each.strip() for each in values.split(",")]
            rules.append(Requirement(key, operator, tuple(listed)))
        else:
            rules.append(Requirement(key, "DoesNotExist" if absent else "Exists"))
    return tuple(rules)


class LabelIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[str, Mapping[str, str], T]]) -> None:
        """Each entry is a namespace, labels and the thing that has them."""
        self._entries: dict[str | None, list[tuple[Mapping[str, str], T]]] = {}
        for namespace, labels, thing in entries:
            for place in (namespace, None):
                self._entries.setdefault(place, []).append((labels, thing))
        self._positions: dict[tuple[str | None, str], dict[str | None, list[int]]] = {}

    def find(self, namespaces: Iterable[str] | None, selector: Selector) -> Iterator[T]:
        """None searches every namespace."""
        for place in [None] if namespaces is None else namespaces:
            entries = self._entries.get(place, ())
            # All pods of a chart share some labels, so only the rarest narrows the search.
            choices = [self._accepted(place, rule) for rule in selector if rule.operator == "In"]
            rarest = min(choices, key=lambda parts: sum(map(len, parts)), default=None)
            for position in range(len(entries)) if rarest is None else chain(*rarest):
                labels, thing = entries[position]
                if matches(selector, labels):
                    yield thing

    def _accepted(self, place: str | None, rule: Requirement) -> list[Sequence[int]]:
        """For each value that an `In` rule lists, return the positions of the entries with it."""
        if (place, rule.key) not in self._positions:
            by_value = self._positions[place, rule.key] = {}
            for position, (labels, _) in enumerate(self._entries.get(place, ())):
                by_value.setdefault(labels.get(rule.key), []).append(position)
        by_value = self._positions[place, rule.key]
        return [by_value.get(value, ()) for value in dict.fromkeys(rule.values)]


class SelectorIndex(Generic[T]):
    """Finds the things whose selectors match some labels, which is the reverse of `LabelIndex`."""

    def __init__(self, entries: Iterable[tuple[str, Selector, T]]) -> None:
        """Each entry is a namespace, a selector and the thing that has it."""
        self._entries = list(entries)
        uses = Counter(rule for _, selector, _ in self._entries for rule in selector)
        # Each entry stands under the label that it shares with the fewest others, or under None.
        self._positions: dict[tuple[str, tuple[str, str] | None], list[int]] = {}
        for position, (namespace, selector, _) in enumerate(self._entries):
            listing = (rule for rule in selector if rule.operator == "In")
            rarest = min(listing, key=uses.__getitem__, default=None)
            for label in {(rarest.key, value) for value in rarest.values} if rarest else [None]:
                self._positions.setdefault((namespace, label), []).append(position)

    def find(self, namespace: str, labels: Mapping[str, str]) -> list[T]:
        """Return the things in the order of their entries."""
        near = (self._positions.get((namespace, label), ()) for label in (None, *labels.items()))
        entries = (self._entries[position] for position in sorted(chain(*near)))
        return [thing for _, selector, thing in entries if matches(selector, labels)]
