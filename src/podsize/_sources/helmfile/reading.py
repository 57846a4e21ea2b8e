"""From a helmfile to its releases, in each of its environments."""

import os
import re
from collections.abc import Iterable, Iterator

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._sources.declarations.declared import LeftOut, left_out
from podsize._sources.helm.values.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    real_paths,
)
from podsize._sources.helmfile.commands import REMOTE_HELMFILE, Permissions, needs_commands
from podsize._sources.helmfile.inputs import (
    state_files,
    with_files_read,
    with_included,
    written_inputs,
)
from podsize._sources.helmfile.release import SET_FLAGS, HelmfileRelease
from podsize._sources.helmfile.states import DEFAULT_ENVIRONMENT, Evaluation, State, identity_of
from podsize._sources.helmfile.written import WrittenHelmfile, entries_of, is_remote, refuse_remote
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import Deployed, RenderOptions, Source
from podsize._system.programs import UnavailableError
from podsize._yaml.templates import is_literal


class HelmfileSource(Source):
    """A helmfile holds no objects itself. It deploys its releases."""

    def __init__(self, file: str, options: RenderOptions) -> None:
        super().__init__(file, [])
        self._options = options
        self._files = with_included(file, options)
        self._allowed, self._state_files = Permissions(file, options), state_files(self._files)
        self._whole = Document({}, file)
        self.deployed = list(self._releases() if "helmfile" in options.enabled else self._not_run())

    def _not_run(self) -> Iterator[Deployed]:
        """Leave out each release by its name, or the whole file if its text does not list them."""
        error = UnavailableError("a helmfile can run commands", "If you trust it, add --helmfile.")
        written = self._files[0]
        releases = written.entries("releases")
        if written.is_template or any(written.included()) or not releases:
            yield self._left_out(self._whole, error, self._inputs)
            return
        for each in releases:
            if each.at("installed").value is not False:
                name, namespace = (str(each.at(key).value or "") for key in ("name", "namespace"))
                subject = _as_object(name, namespace, each)
                yield self._left_out(subject, error, self._inputs, namespace)

    def _releases(self) -> Iterator[Deployed]:
        written = (each.path[-1] for file in self._files for each in file.entries("environments"))
        names = [str(name) for name in dict.fromkeys(written) if is_literal(name)]
        names = names or [DEFAULT_ENVIRONMENT]
        for name in names:
            try:
                evaluation = self._evaluated(name)
            except PodsizeError as error:
                files = self._inputs_without(each for each in names if each != name)
                failed = self._left_out(self._whole, error, files)
                yield Deployed(failed.ref, name if names != [DEFAULT_ENVIRONMENT] else None)
                continue
            # A template may declare further environments.
            made = (
                each for state in evaluation.states for each in state.data.get("environments") or ()
            )
            names += (each for each in dict.fromkeys(made) if each not in names)
            yield from self._deployed(evaluation, "" if names == [DEFAULT_ENVIRONMENT] else name)

    def _evaluated(self, environment: str) -> Evaluation:
        if not self._options.fetch:
            for file in self._files:
                values = (part.at("environments", environment, "values") for part in file.parts)
                refuse_remote(each.value for listed in values for each in entries_of(listed))
                refuse_remote(file.included())
        included = (path for file in self._files for path in file.included())
        if not self._allowed.commands and any(map(is_remote, included)):
            raise needs_commands(REMOTE_HELMFILE)
        for path in with_files_read(self._state_files, self.path, self._options.checkout):
            self._options.checkout.real(path)
        return Evaluation(self.path, environment, self._allowed, self._state_files)

    def _deployed(self, evaluation: Evaluation, environment: str) -> Iterator[Deployed]:
        """Releases for different kube contexts go to different clusters."""
        for name, namespace, error in evaluation.failures:
            entries = filter(None, (file.release(name, namespace) for file in self._files))
            entry = next(entries, FieldRef(self._whole))
            named = self._files[0].named(each.value for each in entries_of(entry.at("values")))
            files = real_paths(named, self._options.checkout)
            failed = self._left_out(_as_object(name, namespace, entry), error, files, namespace)
            yield Deployed(failed.ref, environment or None)
        states = evaluation.states
        contexts = {state.context_of(each) for state in states for each in state.releases()}
        for state in states:
            written = WrittenHelmfile(state.file, state.checkout)
            for settings in state.releases():
                context = state.context_of(settings) if len(contexts) > 1 else ""
                cluster = "/".join(filter(None, (environment, context))) or None
                yield Deployed(self._release(state, settings, written), cluster)

    def _release(self, state: State, settings: Json, written: WrittenHelmfile) -> HelmfileRelease:
        name, namespace = identity_of(settings)
        entry = written.release(name, namespace) or FieldRef(Document({}, state.file))
        namespace = namespace or self._options.namespace
        return HelmfileRelease(
            state=state,
            settings=settings,
            allowed=self._allowed,
            state_files=self._state_files,
            namespace=namespace,
            layers=tuple(_layers(state, settings, entry)),
            declared_by=_as_object(name, namespace, entry),
            options=self._options,
        )

    def _left_out(
        self, subject: Document, error: PodsizeError, files: Iterable[str], namespace: str = ""
    ) -> Deployed:
        entry = left_out(subject, error, self._options, namespace)
        return Deployed(LeftOut(subject, entry, files=frozenset(files)))

    @property
    def _inputs(self) -> frozenset[str]:
        return written_inputs(self.path, self._options)

    def _inputs_without(self, environments: Iterable[str]) -> Iterator[str]:
        """A file that is named after another environment is taken to be that one's alone."""
        others = [re.compile(rf"\b{re.escape(name)}\b") for name in environments]
        start = os.path.dirname(self.path) or "."
        names = {file: os.path.relpath(file, start) for file in self._inputs}
        return (file for file, name in names.items() if not any(e.search(name) for e in others))


def _layers(state: State, settings: Json, entry: FieldRef) -> Iterator[Layer]:
    """A value that a template makes is put down to the release's entry."""
    for values in settings.get("values", ()):
        if isinstance(values, str):
            path = state.path(values)
            if state.checkout.holds(path) and state.checkout.is_file(path):
                yield ValuesFile(path)
        else:
            same = (each for each in entries_of(entry.at("values")) if each.value == values)
            made = FieldRef(Document(values, entry.document.file, WrittenAt(entry)))
            yield InlineValues(next(same, made))
    for key, flag in SET_FLAGS.items():
        written = {
            str(each.at("name").value): each.at("value") for each in entries_of(entry.at(key))
        }
        for each in settings.get(key, ()):
            if "value" in each:
                holder = written.get(each["name"], entry)
                yield Parameter(each["name"], str(each["value"]), holder, flag)


def _as_object(name: str, namespace: str, entry: FieldRef) -> Document:
    """Reports name a release as they name an object."""
    metadata = {"name": name, "namespace": namespace}
    data = {"apiVersion": "helmfile/v1", "kind": "Release", "metadata": metadata}
    return Document(data, entry.document.file, WrittenAt(entry))
