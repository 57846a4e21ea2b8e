"""Label selectors, and an index for finding what they match."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
        self._entries: dict[str, list[tuple[Mapping[str, str], T]]] = {}
        for namespace, labels, thing in entries:
            self._entries.setdefault(namespace, []).append((labels, thing))
        self._by_value: dict[tuple[str, str], dict[str | None, list[tuple[Mapping[str, str], T]]]]
        self._by_value = {}

    def find(self, namespaces: Iterable[str] | None, selector: Selector) -> Iterator[T]:
        """None searches every namespace."""
        narrowing = next((rule for rule in selector if rule.operator == "In"), None)
        for namespace in self._entries if namespaces is None else namespaces:
            for labels, thing in self._candidates(namespace, narrowing):
                if matches(selector, labels):
                    yield thing

    def _candidates(
        self, namespace: str, rule: Requirement | None
    ) -> list[tuple[Mapping[str, str], T]]:
        entries = self._entries.get(namespace, [])
        if rule is None or not entries:
            return entries
        if (namespace, rule.key) not in self._by_value:
            index = self._by_value[namespace, rule.key] = {}
            for entry in entries:
                index.setdefault(entry[0].get(rule.key), []).append(entry)
        index = self._by_value[namespace, rule.key]
        return [entry for value in dict.fromkeys(rule.values) for entry in index.get(value, ())]
