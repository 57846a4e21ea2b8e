"""From a helmfile to its releases, in each of its environments."""

import os
from collections.abc import Iterator

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._sources.declarations.declared import LeftOut, left_out
from podsize._sources.helm.layers import InlineValues, Layer, Parameter, ValuesFile
from podsize._sources.helmfile.commands import REMOTE_HELMFILE, Permissions, needs_commands
from podsize._sources.helmfile.release import (
    PATCH_LISTS,
    SET_FLAGS,
    HelmfileRelease,
    chart_parts,
    refuse_remote,
)
from podsize._sources.helmfile.states import DEFAULT_ENVIRONMENT, Evaluation, State, identity_of
from podsize._sources.helmfile.written import WrittenHelmfile, entries_of, is_literal, is_remote
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import Deployed, RenderOptions, Source
from podsize._system.programs import UnavailableError


class HelmfileSource(Source):
    """It holds no objects itself."""

    def __init__(self, file: str, options: RenderOptions) -> None:
        super().__init__(file, [])
        self._options, self._files = options, WrittenHelmfile(file).with_included()
        self._allowed = Permissions(file, online=options.fetch, commands=options.allow_commands)
        self._whole = Document({}, file)
        self.deployed = list(self._releases() if options.helmfile else self._not_run())

    def _not_run(self) -> Iterator[Deployed]:
        """Each release by name, if the text alone tells them all."""
        error = UnavailableError("a helmfile can run commands", "If you trust it, add --helmfile.")
        written = self._files[0]
        releases = written.entries("releases")
        if written.is_template or any(written.included()) or not releases:
            yield self._left_out(self._whole, error)
            return
        for each in releases:
            if each.at("installed").value is not False:
                name, namespace = (str(each.at(key).value or "") for key in ("name", "namespace"))
                yield self._left_out(_as_object(name, namespace, each), error, namespace)

    def _releases(self) -> Iterator[Deployed]:
        written = (each.path[-1] for file in self._files for each in file.entries("environments"))
        names = [str(name) for name in dict.fromkeys(written) if is_literal(name)]
        names = names or [DEFAULT_ENVIRONMENT]
        for name in names:
            try:
                evaluation = self._evaluated(name)
            except PodsizeError as error:
                failed = self._left_out(self._whole, error)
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
        return Evaluation(self.path, environment, self._allowed)

    def _deployed(self, evaluation: Evaluation, environment: str) -> Iterator[Deployed]:
        """Releases for different kube contexts go to different clusters."""
        for name, namespace, error in evaluation.failures:
            entries = filter(None, (file.release(name, namespace) for file in self._files))
            subject = _as_object(name, namespace, next(entries, FieldRef(self._whole)))
            yield Deployed(self._left_out(subject, error, namespace).ref, environment or None)
        states = evaluation.states
        contexts = {state.context_of(each) for state in states for each in state.releases()}
        for state in states:
            written = WrittenHelmfile(state.file)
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
            namespace=namespace,
            layers=tuple(_layers(state, settings, entry)),
            declared_by=_as_object(name, namespace, entry),
            options=self._options,
        )

    def _left_out(self, subject: Document, error: PodsizeError, namespace: str = "") -> Deployed:
        return Deployed(LeftOut(subject, left_out(subject, error, self._options, namespace)))


def written_parts(file: str, options: RenderOptions) -> set[str]:
    """The files and charts that its text names. Without the flag, no more is known."""
    first, *included = helmfiles = WrittenHelmfile(file).with_included()
    parts = {os.path.realpath(each.file) for each in included}
    for helmfile in helmfiles:
        for release in (*helmfile.entries("releases"), *helmfile.entries("templates")):
            patches = (each for key in PATCH_LISTS for each in entries_of(release.at(key)))
            paths = (path for each in patches for path in helmfile.paths(each.value))
            parts.update(map(os.path.realpath, paths))
            if is_literal(chart := release.at("chart").value):
                # In a base, paths start from the helmfile that includes it.
                for path in helmfile.paths(chart) or first.paths(chart):
                    parts |= chart_parts(path, options)
    return parts - {os.path.realpath(file)}


def _layers(state: State, settings: Json, entry: FieldRef) -> Iterator[Layer]:
    """A value that a template makes is put down to the release's entry."""
    for values in settings.get("values", ()):
        if isinstance(values, str):
            yield from map(ValuesFile, filter(os.path.isfile, [state.path(values)]))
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
