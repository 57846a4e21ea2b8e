"""The clusters that ApplicationSets speak of, which `init` proposes for the policy."""

from collections.abc import Iterable, Iterator

from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import read_selector
from podsize._model.policy.clusters import RegisteredCluster
from podsize._sources.argocd.clusters import CLUSTER_LABEL

_NAMES = ("name", "nameNormalized")
_ANY_NAME = "NAME"


def mentioned_clusters(application_sets: Iterable[Manifest]) -> list[RegisteredCluster]:
    """Each has the labels that the generators which name it select.

    If the sets name none, one entry called NAME has all the labels that they select.
    """
    named: dict[str, dict[str, str]] = {}
    selected: list[dict[str, str]] = []
    for manifest in application_sets:
        for labels, names in _mentions(Field.quiet(manifest.data)["spec"], []):
            selected.append(labels)
            for name in names:
                named[name] = labels | named.get(name, {})
    if selected and not named:
        named[_ANY_NAME] = {key: value for each in selected[::-1] for key, value in each.items()}
    return [RegisteredCluster(name, labels=named[name]) for name in sorted(named)]


def _mentions(parent: Field, names: list[str]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """For each `clusters` generator below `parent`, yield its labels and the names beside it."""
    generators = parent["generators"].items()
    keys = [key for key in _NAMES if key in parent["mergeKeys"].sequence()]
    elements = (element for each in generators for element in each["list"]["elements"].items())
    names = [*names, *(element[key].text() for element in elements for key in keys)]
    for generator in generators:
        rules = read_selector(generator["selector"]) or ()
        own = [
            *names,
            *(v for r in rules if r.key in _NAMES and r.operator == "In" for v in r.values),
        ]
        if generator["clusters"]:
            yield _labels(generator["clusters"]), [n for n in own if n and "{{" not in n]
        for kind in ("matrix", "merge"):
            yield from _mentions(generator[kind], own) if generator[kind] else ()


def _labels(settings: Field) -> dict[str, str]:
    """These would satisfy its selector."""
    rules = read_selector(settings["selector"]) or ()
    wanted = (r for r in rules if r.operator in ("In", "Exists") and r.key not in CLUSTER_LABEL)
    labels = {rule.key: rule.values[0] if rule.values else "true" for rule in wanted}
    return {key: value for key, value in labels.items() if "{{" not in key + value}
