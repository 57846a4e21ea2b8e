"""Finding the value behind a rendered field, by rendering with values that give themselves away.

A template can do anything with a value, so podsize never interprets one. It
renders the chart with each candidate value set to a number of its own, in the form that the field
expects: `7310004m` for a CPU request, or the key `podsize-7310005` in a node selector. A field
that comes out holding one of these numbers is fed by the value that had it. One render tries
many candidates. They come in four rounds, the likeliest first, until every field is traced:
values named like the field, values equal to it, empty mappings, and values that values.yaml does
not list. If a candidate breaks the chart, its batch is parted by the candidates' names, and
then halved. Values of one name tend to break alike, so the last two rounds put halving off until
all else is tried. A trace shows that a value reaches a field, not that it reaches no other, so
the write loop still compares every size.
"""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from podsize._engine.changes.layers import Identity, is_amount
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Draft
from podsize._model.objects.nested import walk
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import PLACEMENT_FIELDS
from podsize._model.values.keys import Path
from podsize._policy.receipts import same_value
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._system.programs import BuildError, UnavailableError

WHOLE_FIELDS = (*PLACEMENT_FIELDS, "annotations")
"""A chart takes each of these fields from one value, with all that is in it."""

MOST_RENDERS = 120
_MOST_SHAPES = 12
_FIRST_TOKEN = 7_310_000
_TOKEN = re.compile(r"(731\d{4})(?:m|Mi)?")
_COMPONENT_KEYS = {"image", "replicas", "replicaCount", "enabled"}


class RenderedField(NamedTuple):
    identity: Identity
    path: Path


_Probe = list[tuple[Path, str]]
"""These values are tried together. Each has the name of the field that it should look like."""


class Routes(NamedTuple):
    found: dict[RenderedField, Path]
    """This gives the path in the values for each field that was traced."""
    gave_up: bool
    """Whether candidates were left untried."""
    fed: dict[Path, set[RenderedField]]
    """This gives all sizes that each value was seen to reach, even if nobody looked for them."""


def put(draft: Draft, computed: Json, path: Path, value: Any) -> None:
    """Set a value in a values file. Helm replaces lists whole, so one on the way is copied in."""
    for depth, step in enumerate(path):
        if isinstance(step, int) and not isinstance(dig(draft.data, path[:depth]), list):
            draft.set(path[:depth], dig(computed, path[:depth]))
    draft.set(path, value)


def find_values(sandbox: Sandbox, fields: Iterable[RenderedField]) -> Routes:
    search = _Prober(sandbox, fields)
    for propose in (search.by_name, search.by_content):
        search.add(propose())
        search.halve_broken()
    for propose in (search.in_empty_maps, search.unlisted):
        search.add(propose())
    search.halve_broken()
    return Routes(search.found, search.gave_up, search.fed)


def find_setters(sandbox: Sandbox, fields: Iterable[RenderedField]) -> Routes:
    """Find the values that set the fields now, or else those that would set them.

    An empty block may beat the value that is in use, so the values in use are tried first.
    """
    search = _Prober(sandbox, fields)
    for is_named in True, False:
        held = (p for p in search.by_content() if dig(sandbox.values, p[0][0]) not in (None, ""))
        search.add(probe for probe in held if is_amount(("", *probe[0][0])) == is_named)
        search.halve_broken()
    search.add(search.by_name())
    search.halve_broken()
    return Routes(search.found, search.gave_up, search.fed)


def find_overrides(sandbox: Sandbox, fields: Iterable[RenderedField]) -> dict[RenderedField, Path]:
    """Find values that beat a shared one, as in `.resources | default $.resources`."""
    search = _Prober(sandbox, fields)
    search.add(search.in_own_entries())
    search.halve_broken()
    return search.found


class _Prober:
    def __init__(self, sandbox: Sandbox, fields: Iterable[RenderedField]) -> None:
        self.open = list(dict.fromkeys(fields))
        self.found: dict[RenderedField, Path] = {}
        self.fed: dict[Path, set[RenderedField]] = {}
        self.gave_up = False
        self._sandbox = sandbox
        self._places = list(walk(sandbox.values, ()))
        self._broken: deque[Sequence[_Probe]] = deque()
        self._renders = 0

    def _block(self, path: Path) -> _Probe:
        amounts = {field.path[-2:] for field in self.open if is_amount(field.path)}
        return [((*path, *amount), str(amount[1])) for amount in sorted(amounts)]

    def _whole_fields(self) -> list[str]:
        return [f for f in WHOLE_FIELDS if any(field.path[-1] == f for field in self.open)]

    def by_name(self) -> Iterator[_Probe]:
        fields = self._whole_fields()
        for path, value in self._places:
            name = str(path[-1]).lower()
            has_sides = isinstance(value, dict) and not value.keys().isdisjoint(SIDES)
            if has_sides or ("resources" in name and value in (None, {})):
                yield self._block(path)
            for field in fields:
                if name.endswith(field.lower()) and _can_hold(value, field):
                    yield [(path, field)]

    def by_content(self) -> Iterator[_Probe]:
        """Yield the values that equal a field's, or are blank and named after its resource."""
        declared = self._sandbox.declared
        singles = [field for field in self.open if field.path[-1] not in WHOLE_FIELDS]
        present = [(each.path, dig(declared[each.identity], each.path)) for each in singles]
        for path, value in self._places:
            if isinstance(value, dict | list | bool):
                continue
            for place, current in present:
                is_blank = value in (None, "")
                if _named_after(path, place) if is_blank else same_value(place, value, current):
                    yield [(path, str(place[-1]))]
                    break

    def in_empty_maps(self) -> Iterator[_Probe]:
        for path in (path for path, value in self._places if value == {}):
            block = self._block(path)
            resources = sorted({name for _, name in block})
            yield [*block, *(((*path, name), name) for name in resources)]

    def unlisted(self) -> Iterator[_Probe]:
        """Templates also read values that values.yaml does not mention."""
        for path, value in [((), self._sandbox.values), *self._places]:
            if isinstance(value, dict) and (len(path) < 2 or value.keys() & _COMPONENT_KEYS):
                if not value.get("resources"):
                    yield self._block((*path, "resources"))
                for field in self._whole_fields():
                    name = "podAnnotations" if field == "annotations" else field
                    if not value.get(name):
                        yield [((*path, name), field)]

    def in_own_entries(self) -> Iterator[_Probe]:
        """Yield the mappings that are named like the workload or container, and have no sizes."""
        declared, names = self._sandbox.declared, set()
        for identity, path in self.open:
            names |= {identity.key.name, dig(declared[identity], (*path[:-3], "name"))}
        for path, value in self._places:
            if isinstance(value, dict) and not value.get("resources"):
                own = value.get("name", path[-1])
                if any(f"-{own}-" in f"-{name}-" for name in names):
                    yield self._block((*path, "resources"))

    def add(self, probes: Iterable[_Probe]) -> None:
        batch = list(filter(None, probes)) if self.open else []
        if not self._breaks(batch):
            return
        alike: dict[object, list[_Probe]] = {}
        for probe in batch:
            alike.setdefault(_shape(probe), []).append(probe)
        if 1 < len(alike) <= _MOST_SHAPES:
            self._broken += filter(self._breaks, alike.values())
        else:
            self._broken.append(batch)

    def halve_broken(self) -> None:
        while self._broken:
            batch = self._broken.popleft()
            if middle := len(batch) // 2:
                self._broken += filter(self._breaks, (batch[:middle], batch[middle:]))

    def _breaks(self, probes: Sequence[_Probe]) -> bool:
        """Render with the probes, and note the fields that they reach.

        Return whether Helm failed.
        """
        if not (probes and self.open):
            return False
        if self._renders >= MOST_RENDERS:
            self.gave_up = True
            return False
        self._renders += 1
        tried = list(dict(entry for probe in probes for entry in probe).items())
        draft = Draft({})
        for number, (path, name) in enumerate(tried, _FIRST_TOKEN):
            put(draft, self._sandbox.values, path, disguised(number, name))
        try:
            rendered = self._sandbox.render(draft.data, is_probe=True)
        except (BuildError, UnavailableError):  # The latter stands for a message that is withheld.
            return True
        self._trace(rendered, [path for path, _ in tried])
        return False

    def _trace(self, rendered: dict[Identity, Json], paths: list[Path]) -> None:
        for field in self.open:
            value = dig(rendered.get(field.identity), field.path)
            if field.path[-1] in WHOLE_FIELDS:
                numbers = re.findall(r'"podsize-(731\d{4})"', json.dumps(value))
            else:
                numbers = [match[1]] if (match := _TOKEN.fullmatch(_spelt(value))) else []
            reaching = [paths[i] for n in numbers if (i := int(n) - _FIRST_TOKEN) < len(paths)]
            if reaching:
                self.found[field] = max(reaching, key=_specificity)
        self.open = [field for field in self.open if field not in self.found]
        for identity in (each for each in rendered if each.key.kind != "CustomResourceDefinition"):
            for path, value in walk(rendered[identity], ()):
                match = _TOKEN.fullmatch(_spelt(value)) if is_amount(path) else None
                if match and (index := int(match[1]) - _FIRST_TOKEN) < len(paths):
                    self.fed.setdefault(paths[index], set()).add(RenderedField(identity, path))


def _shape(probe: _Probe) -> object:
    """Return what `a.secrets` and `b.secrets` have in common."""
    path = probe[0][0]
    return len(path), path[-3] if is_amount(path) else path[-1]


def _named_after(path: Path, field: Path) -> bool:
    """Only three letters are compared, so that `memLimit` counts for memory."""
    return is_amount(field) and str(field[-1])[:3] in str(path[-2:]).lower()


def _can_hold(value: Any, field: str) -> bool:
    return value is None or type(value) is type(disguised(0, field))


def disguised(number: int, name: str) -> Any:
    """Return the number in the form that a field or resource of this name takes."""
    word = f"podsize-{number}"
    term = {"weight": 1, "preference": {"matchExpressions": [{"key": word, "operator": "Exists"}]}}
    forms: Json = {
        "cpu": f"{number}m",
        "memory": f"{number}Mi",
        "ephemeral-storage": f"{number}Mi",
        "nodeSelector": {word: "probe"},
        "annotations": {word: "probe"},
        "tolerations": [{"key": word, "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}},
        "priorityClassName": word,
        "runtimeClassName": word,
    }
    return forms.get(name, number)


def _spelt(value: Any) -> str:
    """Helm prints a large number as 7.31e+06."""
    return str(int(value) if isinstance(value, float) else value)


def _specificity(path: Path) -> tuple[bool, bool, int]:
    """Where a chart merges several values, the component's own is the one to write."""
    return "global" not in path, "pod" in str(path[-1]).lower(), len(path)
