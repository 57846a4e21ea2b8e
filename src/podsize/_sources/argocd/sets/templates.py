"""Filling an ApplicationSet's templates with parameters, in either syntax.

Argo CD fills each text by itself, mapping keys too. Most texts only look parameters up, which is
done here. Any other Go template is left to `go_templates`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from podsize._model.errors import shown
from podsize._model.objects.document import Json, dig
from podsize._model.objects.nested import leaves
from podsize._model.values.keys import Path
from podsize._sources.argocd.refusals import RefusedError
from podsize._sources.argocd.sets.go_templates import MissingKeyError, evaluated
from podsize._yaml.growth import NODE, Grow, size_of

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_FIELDS = r"((?:\.[A-Za-z_]\w*)+)"
_LOOKUP = re.compile(rf"\s*(?:{_FIELDS}|index +{_FIELDS} +(0|[1-9][0-9]{{0,3}}))\s*", re.ASCII)


class Syntax(Struct, frozen=True):
    grow: Grow
    is_go: bool = False
    missing_key: str = "default"
    """The value of the option `missingkey`."""

    def fill(self, template: Any, parameters: Sequence[Json]) -> list[Any]:
        """One copy of the template for each set of parameters. An empty set changes nothing."""
        _count_copies(template, parameters, self.grow)
        texts = list(dict.fromkeys(text for text in _texts_in(template) if "{{" in text))
        short = self._looked_up if self.is_go else _substituted
        filled = [{text: short(text, each) for text in texts if each} for each in parameters]
        left = [(i, text) for i, each in enumerate(filled) for text in each if each[text] is None]
        jobs = [(text, parameters[index]) for index, text in left]
        for (index, text), result in zip(left, evaluated(jobs, self.missing_key), strict=True):
            self.grow(len(result))
            filled[index][text] = result
        copies = zip(filled, parameters, strict=True)
        return [_replaced(template, each.get) if given else template for each, given in copies]

    def _looked_up(self, text: str, parameters: Json) -> str | None:
        """Fill the text if every action only looks up a text. Otherwise give None."""
        pieces = _TAG.split(text)
        for index in range(1, len(pieces), 2):
            path = _path_of(pieces[index])
            if path and self.missing_key == "error" and path[0] not in parameters:
                raise MissingKeyError(str(path[0]))
            value = dig(parameters, path) if path else None
            if not isinstance(value, str):
                return None
            pieces[index] = value
        return None if "{{" in _TAG.sub("", text) else "".join(pieces)


def normalized(name: str) -> str:
    """As Argo CD makes a name fit for DNS."""
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def flattened(value: Json, prefix: str = "") -> dict[str, str]:
    """Give each scalar as Go prints it, under a key such as `metadata.labels.tier`."""
    return {prefix + ".".join(map(str, path)): _as_go_prints(leaf) for path, leaf in leaves(value)}


def _count_copies(template: Any, parameters: Sequence[Json], grow: Grow) -> None:
    """Add the size of all copies, as far as plain lookups make them, before any is made."""
    tags = Counter(tag.strip() for text in _texts_in(template) for tag in _TAG.findall(text))
    paths = {tag: _path_of(tag) or (tag,) for tag in tags}
    grow((size_of(template) + NODE * len(tags)) * len(parameters))
    for each in parameters:
        grow(sum(n * len(str(dig(each, paths[tag], ""))) for tag, n in tags.items()))


def _as_go_prints(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "<nil>", True: "true", False: "false"}[value]
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(child)


def _replaced(value: Any, text_for: Callable[[str, str], str | None]) -> Any:
    """Argo CD drops each null on the way, so one in `valuesObject` removes no chart's default."""
    if isinstance(value, dict):
        kept = ((key, each) for key, each in value.items() if each is not None)
        return {_replaced(key, text_for): _replaced(each, text_for) for key, each in kept}
    if isinstance(value, list):
        return [_replaced(each, text_for) for each in value]
    return text_for(value, value) if isinstance(value, str) else value


def _substituted(text: str, parameters: Json) -> str:
    """The older syntax leaves a tag as it is, unless it names a text."""

    def value_of(tag: re.Match[str]) -> str:
        value = parameters.get(name := tag[1].strip())
        return value if name and isinstance(value, str) else tag[0]

    if "{{" in text.rpartition("}}")[2] and re.search(r"\{\{.*\}\}", text):
        raise RefusedError(f"{shown(text)} has a tag that is not closed")
    return _TAG.sub(value_of, text)


def _path_of(action: str) -> Path:
    """Give the path of a plain lookup such as `.path.basename`, or else an empty one."""
    if not (found := _LOOKUP.fullmatch(action)):
        return ()
    fields = (found[1] or found[2]).split(".")[1:]
    return (*fields, int(found[3])) if found[3] else tuple(fields)
