"""From a helmfile to its releases, in each of its environments."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._sources.declarations.declared import LeftOut, left_out
from podsize._sources.helm.layers import InlineValues, Layer, Parameter, ValuesFile, real_paths
from podsize._sources.helmfile.commands import REMOTE_HELMFILE, Permissions, needs_commands
from podsize._sources.helmfile.release import (
    FILE_LISTS,
    PATCH_LISTS,
    SET_FLAGS,
    HelmfileRelease,
    chart_inputs,
    chart_parts,
    refuse_remote,
    with_files_read,
)
from podsize._sources.helmfile.states import DEFAULT_ENVIRONMENT, Evaluation, State, identity_of
from podsize._sources.helmfile.written import WrittenHelmfile, entries_of, is_remote
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import Deployed, RenderOptions, Source
from podsize._system.programs import UnavailableError
from podsize._yaml.templates import is_literal


class HelmfileSource(Source):
    """It holds no objects itself."""

    def __init__(self, file: str, options: RenderOptions) -> None:
        super().__init__(file, [])
        self._options, self._files = (
            options,
            WrittenHelmfile(file, options.checkout).with_included(),
        )
        self._allowed, self._state_files = Permissions(file, options), _state_files(self._files)
        self._whole = Document({}, file)
        self.deployed = list(self._releases() if "helmfile" in options.enabled else self._not_run())

    def _not_run(self) -> Iterator[Deployed]:
        """Each release by name, if the text alone tells them all."""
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
            # A template may make further ones.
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
        for path in self._state_files:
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

    @cached_property
    def _inputs(self) -> set[str]:
        return written_inputs(self.path, self._options)

    def _inputs_without(self, environments: Iterable[str]) -> Iterator[str]:
        """A file that is named after another environment is taken to be that one's alone."""
        others = [re.compile(rf"\b{re.escape(name)}\b") for name in environments]
        start = os.path.dirname(self.path) or "."
        names = {file: os.path.relpath(file, start) for file in self._inputs}
        return (file for file, name in names.items() if not any(e.search(name) for e in others))


def _state_files(helmfiles: Sequence[WrittenHelmfile]) -> tuple[str, ...]:
    """In a base, paths start from the helmfile that includes it."""
    named = (
        path
        for each in helmfiles
        for path in (*each.named(each.state_files()), *helmfiles[0].paths_of(each.state_files()))
    )
    return tuple(dict.fromkeys((*(each.file for each in helmfiles), *named)))


def _written(
    helmfiles: Sequence[WrittenHelmfile], keys: Sequence[str]
) -> Iterator[tuple[WrittenHelmfile, list[object]]]:
    """What the releases have under these keys, with each helmfile that a path may start from."""
    for helmfile in helmfiles:
        releases = (*helmfile.entries("releases"), *helmfile.entries("templates"))
        fields = [release.at(key) for release in releases for key in keys]
        values = [each.value for field in fields for each in entries_of(field) or [field]]
        yield from ((start, values) for start in {helmfile, helmfiles[0]})


def _charts(helmfiles: Sequence[WrittenHelmfile]) -> set[str]:
    written = _written(helmfiles, ["chart"])
    return {
        path for start, charts in written for path in start.paths_of(filter(is_literal, charts))
    }


def written_parts(file: str, options: RenderOptions) -> set[str]:
    """The files and charts that its text names. Without the flag, no more is known."""
    helmfiles = WrittenHelmfile(file, options.checkout).with_included()
    paths = [each.file for each in helmfiles]
    paths += (p for start, names in _written(helmfiles, PATCH_LISTS) for p in start.paths_of(names))
    parts = real_paths(paths, options.checkout)
    parts.update(*(chart_parts(chart, options) for chart in _charts(helmfiles)))
    return parts - {options.checkout.real(file)}


def written_inputs(file: str, options: RenderOptions) -> set[str]:
    """All that its text names, in any environment."""
    checkout = options.checkout
    try:
        helmfiles = WrittenHelmfile(file, checkout).with_included()
    except PodsizeError:
        return real_paths([file], checkout)
    paths = list(_state_files(helmfiles))
    paths += (p for start, names in _written(helmfiles, FILE_LISTS) for p in start.named(names))
    charts = (p for start, names in _written(helmfiles, ["chart"]) for p in start.paths_of(names))
    inputs = real_paths(with_files_read(paths, checkout), checkout)
    return inputs.union(*(chart_inputs(chart, options) for chart in set(charts)))


def _layers(state: State, settings: Json, entry: FieldRef) -> Iterator[Layer]:
    """A value that a template makes is put down to the release's entry."""
    for values in settings.get("values", ()):
        if isinstance(values, str):
            yield from map(
                ValuesFile,
                filter(state.checkout.is_file, filter(state.checkout.holds, [state.path(values)])),
            )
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
