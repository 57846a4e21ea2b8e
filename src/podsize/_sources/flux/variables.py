"""A Kustomization's `postBuild`: its variables, and the objects with them filled in."""

import re
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from typing import Any

from msgspec import Struct

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Json, ValueOrigin, dig, origin_of, place_of
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.nested import leaves
from podsize._model.values.keys import Path
from podsize._sources.declarations.declared import assumption
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.secrecy import (
    PLACEHOLDER,
    Masking,
    is_from_secret,
    mark_differences,
)
from podsize._sources.flux.data import (
    Entry,
    as_text,
    data_of,
    decides_plan,
    stand_in,
)
from podsize._sources.flux.installed import KUSTOMIZE, FluxController, installed
from podsize._sources.flux.specs import PostBuild
from podsize._sources.flux.substitution import substitute
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._system.files import read_documents
from podsize._system.memory import Memory
from podsize._system.programs import UnavailableError
from podsize._yaml.documents import added_by_aliases
from podsize._yaml.growth import Grow
from podsize._yaml.source import TextFile

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
WHOLE_VARIABLE = re.compile(r"\$\{(\w+)(?::?[-=][^}]*)?\}")
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_WAY_OUT = "To set it, add it to the environment's variables in the policy."


class Variables(Struct, frozen=True):
    entries: tuple[Entry, ...]
    missing: tuple[str, ...]
    """The ConfigMaps and Secrets that are not in the input, and so may hold any variable."""
    holders: tuple[FieldRef, ...]
    """The mappings that set them, or could, in rising precedence."""
    memory: Memory
    controller: FluxController


class UnsetError(UnavailableError):
    """A variable is not set, so a strict controller applies nothing of the Kustomization."""

    def __init__(self, name: str, place: FieldRef, controller: FluxController) -> None:
        cause = f"a variable is not set, so {controller} applies nothing of the Kustomization"
        way_out = "Set it in postBuild, give it a default, or write $${ for text that is to stay."
        detail = located(*place_of(place.document, place.path), f"${{{name}}}")
        super().__init__(cause, way_out, detail)
        self.place, self.is_certain = place, not controller.is_assumed


def variables_of(spec: PostBuild, user: Manifest, surroundings: Surroundings) -> Variables | None:
    """Gather a Kustomization's variables. Give None if Flux substitutes nothing."""
    if spec == PostBuild():
        return None
    controller = installed(KUSTOMIZE, user, surroundings)
    entries: dict[str, Entry] = {}
    missing, holders = [], []
    for reference in spec.substitute_from:
        key, found, may_hold_more = data_of(reference, user, surroundings)
        entries |= found or {}
        if found is None or may_hold_more:
            missing.append(str(key))
        if manifest := surroundings.lookup(key):
            fields = ("data", "stringData") if key.kind == "Secret" else ("data",)
            holders += [FieldRef(manifest.document, (field,)) for field in fields]
    for name, text in surroundings.options.variables:
        if name not in entries or entries[name].text is None:
            entries[name] = Entry(name, text, None)
    inline = FieldRef(user.document, ("spec", "postBuild", "substitute"))
    for name, value in spec.substitute.items():
        holder = inline.at(name)
        is_secret = is_from_secret(holder.document, holder.path)
        entries[name] = Entry(name, as_text(value), holder, is_secret)
    if not (entries or missing or (spec.substitute_strategy == "Always" and controller.minor >= 9)):
        return None
    return Variables(
        entries=tuple(entries.values()),
        missing=tuple(missing),
        holders=(*holders, inline),
        memory=surroundings.options.memory,
        controller=controller,
    )


class Substitution:
    """Fills the variables into the objects of one build. `findings` gathers what was assumed."""

    def __init__(self, variables: Variables) -> None:
        self.entries = {entry.name: entry for entry in variables.entries}
        self._variables, self._missing = variables, variables.missing
        self.findings: list[Finding] = []
        for name in filterfalse(_VARIABLE_NAME.fullmatch, self.entries):
            cause, way_out = "Flux refuses a variable's name", "Use only letters, digits and _."
            raise UnavailableError(cause, way_out, shown(name), failure="files")

    def applied(self, document: Document, text: str) -> Document:
        """`text` is the object as Kustomize printed it, which is what Flux works on."""
        metadata = document.data.get("metadata")
        switches = (dig(metadata, (field, _SWITCH)) for field in ("labels", "annotations"))
        if "$" not in text or "disabled" in switches:
            return document
        answers: dict[tuple[str, bool], str] = {}

        def value(name: str, has_default: bool) -> str:
            answers[name, has_default] = self._value(document, name, has_default)
            return answers[name, has_default]

        def masked_value(name: str, has_default: bool) -> str:
            entry = self.entries.get(name)
            is_secret = entry and entry.is_secret and entry.text
            return PLACEHOLDER if is_secret else answers[name, has_default]

        grow = partial(self._variables.memory.growth.add, document.file)
        filled = substitute(text, value, grow)
        if filled == text:
            return document
        data = _object_in(filled, grow)
        if data is None:
            raise PodsizeError("with its variables filled in, it is no valid YAML.")
        result = Document(data, document.file, Substituted(document, self._variables))
        if any(self.entries[name].is_secret for name, _ in answers if name in self.entries):
            mark_differences(result, _object_in(substitute(text, masked_value, grow), grow))
        return result

    def _value(self, document: Document, name: str, has_default: bool) -> str:
        entry = self.entries.get(name)
        if entry and entry.text is not None:
            return entry.text.replace("\n", "")
        # A definition names variables only in its descriptions.
        controller = self._variables.controller
        is_prose = document.data.get("kind") == "CustomResourceDefinition"
        is_prose &= not controller.is_strict
        if (has_default or is_prose) and not (entry or self._missing):
            return ""
        use = re.compile(rf"\$\{{#?{name}\b")
        paths = [path for path, leaf in leaves(document.data) if use.search(str(leaf))]
        deciding = list(filter(decides_plan, paths))
        place = FieldRef(document, next(iter(deciding + paths), ()))
        if entry:
            cause = "is encrypted"
        elif self._missing:
            cause = f"may be in {' or '.join(self._missing)}, which is not in the input"
        elif controller.is_strict:
            raise UnsetError(name, place, controller)
        else:
            text = f"the variable {name} is not set, and {controller} leaves it empty."
            self._assume(place, f"{text} {_WAY_OUT}", name, matters=True)
            return ""
        takes_default = has_default and not entry
        outcome = "Its default" if takes_default else "A stand-in"
        text = f"the variable {name} {cause}. {outcome} is used. {_WAY_OUT}"
        self._assume(place, text, name, matters=takes_default and bool(deciding))
        return "" if takes_default else stand_in(name)

    def _assume(self, place: FieldRef, text: str, name: str, *, matters: bool) -> None:
        self.findings.append(assumption(Reading.VALUE_ASSUMED, place, text, name, matters=matters))


def _object_in(text: str, grow: Grow) -> Json | None:
    with suppress(PodsizeError, IndexError):  # The parser's message may quote a Secret.
        documents = read_documents(TextFile("", text))
        grow(added_by_aliases(documents))
        return documents[0].data
    return None


class Substituted(Provenance, Masking):
    """A field that is one variable leads to where that is set."""

    def __init__(self, before: Document, variables: Variables) -> None:
        self.before, self.variables = before, variables

    def feeds(self, path: Path) -> list[FieldLayer]:
        return [FieldLayer(FieldRef(self.before, path))]

    def source(self, path: Path) -> tuple[Document, Path]:
        written = dig(self.before.data, path)
        found = WHOLE_VARIABLE.fullmatch(written) if isinstance(written, str) else None
        entry = next((e for e in self.variables.entries if found and e.name == found[1]), None)
        if entry and entry.holder and entry.text:
            return entry.holder.document, entry.holder.path
        return self.before, path

    def origin(self, path: Path, value: Any) -> ValueOrigin | None:
        """A variable's default, or text around several variables, is where the field is written."""
        written = dig(self.before.data, path)
        names = set(re.findall(r"\$\{(\w+)", str(written)))
        if not names:
            return origin_of(self.before, path, value)
        holders = [e.holder for e in self.variables.entries if {e.name} == names and e.text]
        if holders and not holders[0]:
            found: ValueOrigin | None = ValueOrigin("the policy", kind="flag")
        else:
            holder = next(filter(None, holders), FieldRef(self.before, path))
            found = origin_of(holder.document, holder.path, holder.value)
        return found and found._replace(variable=", ".join(sorted(names)))
