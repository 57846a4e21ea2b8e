"""The API server's validation of placement, applied to a class before it reaches any pod."""

import re
from collections.abc import Callable, Iterator

from podsize._model.errors import shown
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import PREFERRED, REQUIRED
from podsize._model.objects.selectors import LABEL_OPERATORS, NODE_OPERATORS
from podsize._model.values.names import DNS_LABEL, NAME_PART, QUALIFIED_NAME

_KEY_LISTS = ("matchLabelKeys", "mismatchLabelKeys")


def check_placement(compute_class: Field) -> None:
    """Report what would have every pod of the class refused."""
    _check_labels(compute_class["nodeSelector"])
    for toleration in compute_class["tolerations"].items():
        _check_toleration(toleration)
    nodes = compute_class["affinity"]["nodeAffinity"]
    for term in (*nodes[REQUIRED]["nodeSelectorTerms"].items(), *_weighted(nodes, "preference")):
        _check_node_term(term)
    for kind in ("podAffinity", "podAntiAffinity"):
        pods = compute_class["affinity"][kind]
        for term in (*pods[REQUIRED].items(), *_weighted(pods, "podAffinityTerm")):
            _check_pod_term(term)


def _matching(pattern: str, what: str) -> Callable[[Field], None]:
    def check(field: Field) -> None:
        if isinstance(field.value, str) and not re.fullmatch(pattern, field.value):
            field.expected(what)
        field.required().text()

    return check


_check_key = _matching(QUALIFIED_NAME, "a label's key, such as example.com/pool")
_check_value = _matching(
    f"(?:{NAME_PART})?", "a label's value: at most 63 letters, digits, -, _ or ."
)
_check_namespace = _matching(f"(?=.{{1,63}}$){DNS_LABEL}", "the name of a namespace")


def _check_labels(labels: Field) -> None:
    for key, value in labels.entries():
        if not re.fullmatch(QUALIFIED_NAME, key):
            value.invalid(f"has the key {shown(key)}, which no label can have.")
        _check_value(value)


def _check_toleration(toleration: Field) -> None:
    exists = toleration["operator"].text() == "Exists"
    if toleration["key"].text():
        _check_key(toleration["key"])
    elif not exists:
        toleration.invalid("needs a key, or operator: Exists.")
    if toleration["value"].text():
        _check_value(toleration["value"])
        if exists:
            toleration["value"].invalid("cannot be set with operator: Exists. Remove it.")
    if toleration["tolerationSeconds"] and toleration["effect"].text() != "NoExecute":
        toleration["tolerationSeconds"].invalid("needs effect: NoExecute.")


def _weighted(affinity: Field, key: str) -> Iterator[Field]:
    for item in affinity[PREFERRED].items():
        item.check_keys("weight", key)
        item["weight"].required().integer(1, 1, 100)
        yield item[key]


def _check_node_term(term: Field) -> None:
    term.check_keys("matchExpressions", "matchFields")
    for expression in term["matchExpressions"].items():
        _check_expression(expression, *NODE_OPERATORS)
    for expression in term["matchFields"].items():
        expression.check_keys("key", "operator", "values")
        _check_choice(expression["key"], "metadata.name")
        _check_choice(expression["operator"], "In", "NotIn")
        if len([value.required().text() for value in expression["values"].items()]) != 1:
            expression["values"].invalid("must hold the name of exactly one node.")


def _check_choice(field: Field, *choices: str) -> None:
    if field.value not in choices:
        field.expected(" or ".join(choices))


def _check_expression(expression: Field, *operators: str) -> None:
    expression.check_keys("key", "operator", "values")
    _check_key(expression["key"])
    _check_choice(expression["operator"], *operators)
    operator, values = expression["operator"].value, expression["values"].items()
    for value in values:
        _check_value(value)
    if operator in ("In", "NotIn") and not values:
        expression["values"].invalid(f"cannot be empty with operator: {operator}.")
    elif operator in ("Exists", "DoesNotExist") and values:
        expression["values"].invalid(f"cannot be set with operator: {operator}. Remove it.")
    elif operator in ("Gt", "Lt") and len(values) != 1:
        expression["values"].invalid(f"must hold exactly one number with operator: {operator}.")


def _check_pod_term(term: Field) -> None:
    term.check_keys("topologyKey", "labelSelector", "namespaceSelector", "namespaces", *_KEY_LISTS)
    _check_key(term["topologyKey"])
    for selector in (term["labelSelector"], term["namespaceSelector"]):
        selector.check_keys("matchLabels", "matchExpressions")
        _check_labels(selector["matchLabels"])
        for expression in selector["matchExpressions"].items():
            _check_expression(expression, *LABEL_OPERATORS)
    for namespace in term["namespaces"].items():
        _check_namespace(namespace)
    for key in (item for name in _KEY_LISTS for item in term[name].items()):
        _check_key(key)
        if not term["labelSelector"]:
            key.invalid("needs a labelSelector beside it.")
