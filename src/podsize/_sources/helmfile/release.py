"""One release of a helmfile.

It is rendered alone, by `helmfile template` on a helmfile that holds nothing else. So its objects
keep its namespace, its failure hides no other release, and helmfile is given a chart that is
already on this machine and no repository to reach for.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Literal, Self

from msgspec.structs import replace

from podsize._engine.changes.rendering import is_helm_test
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import identify
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declarations.declared import (
    DeclaredSource,
    assumption,
    left_out,
)
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.files.source import read_if_manifest
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.charts.contents import unpacked
from podsize._sources.helm.charts.listing import ChartListing
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.helm.release import DeclaredRelease, ReleaseSource
from podsize._sources.helm.rendering import assembled
from podsize._sources.helm.values.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    real_paths,
)
from podsize._sources.helmfile.commands import Permissions, needs_commands
from podsize._sources.helmfile.inputs import (
    PATCH_LISTS,
    chart_inputs,
    chart_parts,
    holds_manifests,
    with_files_read,
)
from podsize._sources.helmfile.program import path_prefix, run_helmfile
from podsize._sources.helmfile.states import State
from podsize._sources.helmfile.written import is_remote, refuse_remote
from podsize._sources.kustomize.building.build import OverlayBuilder
from podsize._sources.kustomize.building.walk import mirror_of
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.kustomize.overlay import OverlaySource, built_source
from podsize._sources.provenance import CopyOf, FieldRef
from podsize._system.files import read_documents
from podsize._system.printed import Printed, printed_objects
from podsize._system.programs import BuildError, UnavailableError, one_line
from podsize._yaml.dumping import dump_documents

SET_FLAGS: dict[str, Literal["set", "set-string"]] = {"set": "set", "setString": "set-string"}
_KEPT_OF_STATE = ("helmDefaults", "namespace", "missingFileHandlerConfig")
# Templates and what is inherited are already worked into the other settings.
_DROPPED = ("chartPath", "needs", "condition", "hooks", "secrets", "inherit", "verify")
_TEMPLATES = (
    "valuesTemplate",
    "setTemplate",
    "installedTemplate",
    "waitTemplate",
    "verifyTemplate",
)


class HelmfileRelease(DeclaredRelease, frozen=True, kw_only=True, eq=False):
    """Its layers only tell where its values are kept. helmfile itself reads them."""

    state: State
    settings: Json
    """Its entry in the state."""
    allowed: Permissions
    state_files: tuple[str, ...]
    """The helmfiles, and the files of their environments."""

    def read(self) -> DeclaredSource:
        try:
            if holds_manifests(chart := self.state.chart_of(self.settings), self.state.checkout):
                return self._built(str(chart))
            return _HelmfileReleaseSource(self, *self.rendered())
        except PodsizeError as error:
            entry = left_out(self.declared_by, self._blamed(error), self.options, self.namespace)
            return _HelmfileReleaseSource(self, [], [], [entry])

    def _blamed(self, error: PodsizeError) -> PodsizeError:
        """A hook may make the chart or a values file."""
        if self.state.skips_hooks and not isinstance(error, UnavailableError):
            return needs_commands("rendering failed without the hooks", one_line(error), "files")
        return error

    def _built(self, folder: str) -> DeclaredSource:
        """Manifests or an overlay stand for its chart, so no values change them."""
        builder = OverlayBuilder(mirror_of(folder, self.options, FieldRef(self.declared_by)))
        if not kustomizations_in(folder, checkout := self.options.checkout):
            files = map(as_typed, sorted(chart_parts(folder, self.options)))
            manifests = [each for file in files for each in read_if_manifest(file, checkout) or ()]
            return OverlaySource(builder, self._copies_of(manifests))
        if builder.gaps:
            raise builder.gaps[0]

        def build(replaced: Mapping[str, str]) -> OverlaySource:
            with builder.written(replaced) as copy:
                state = self.state._replace(checkout=self.state.checkout.allowing(copy))
                release = replace(self, state=state, settings=self.settings | {"chart": copy})
                built = [each for each, _ in builder.traced(replaced)]
                return OverlaySource(builder, release._copies_of(built))

        return built_source(builder, build)

    def _copies_of(self, manifests: list[Document]) -> list[Document]:
        """Its objects lead back to these. helmfile may have moved them to its namespace."""
        keys = {each: identify(each, self.namespace).key for each in manifests}
        by_key = {key._replace(namespace=""): each for each, key in keys.items()}
        by_key |= {key: each for each, key in keys.items()}
        documents = self.documents()
        for index, each in enumerate(documents):
            key = identify(each, self.namespace).key
            if written := by_key.get(key) or by_key.get(key._replace(namespace="")):
                documents[index] = Document(each.data, written.file, CopyOf(written))
        return documents

    @property
    def holds_secrets(self) -> bool:
        return bool(dig(self.state.data, ("environments", self.state.environment, "secrets")))

    def folder(self) -> str:
        chart = next(self._charts(), None)
        return chart if isinstance(chart, str) else ""

    def with_values(self, extra: Json) -> Self:
        release = super().with_values(extra)
        values = [*self.settings.get("values", ()), extra]
        return replace(release, settings=release.settings | {"values": values})

    def without(self, layers: Collection[Layer]) -> Self:
        names = {each.name for each in layers if isinstance(each, Parameter)}
        inline = [each.holder.value for each in layers if isinstance(each, InlineValues)]
        settings = {
            key: [each for each in self.settings.get(key, ()) if each.get("name") not in names]
            for key in SET_FLAGS
        }
        settings["values"] = [
            each
            for each in self.settings.get("values", ())
            if each not in inline and ValuesFile(self.state.path(str(each))) not in layers
        ]
        return replace(super().without(layers), settings=self.settings | settings)

    def parts(self) -> set[str]:
        parts = real_paths(map(self.state.path, self._files()), self.state.checkout)
        return parts.union(*(chart_parts(chart, self.options) for chart in self._charts()))

    def inputs(self) -> set[str]:
        checkout = self.state.checkout
        own = map(self.state.path, (*self._files(), *map(str, self.settings.get("secrets", ()))))
        read = with_files_read([*self.state_files, *own], self.state.file, checkout)
        paths = real_paths(read, checkout)
        return paths.union(*(chart_inputs(chart, self.options) for chart in self._charts()))

    def _charts(self) -> Iterator[str | RemoteChart]:
        for entry in (self.settings, *self.settings.get("dependencies", ())):
            with suppress(PodsizeError):
                yield self.state.chart_of(entry)

    def printed(self) -> list[Printed]:
        state = self.state
        self.allowed.refuse_post_renderer(state.data, self.settings)
        if not self.allowed.online:
            refuse_remote(self._files())
            self._check_dependencies()
        with ExitStack() as stack:
            files = [state.path(each) for each in self._files() if not is_remote(each)]
            files = list(with_files_read(files, state.file, state.checkout))
            files += (each for each in self._charts() if isinstance(each, str))
            for file in files:
                state.checkout.real(file)
            prefix = stack.enter_context(path_prefix(state.checkout, state.file, files))
            folder = prefix + state.checkout.real(state.folder or ".")
            given = dump_documents(self._alone(stack)).encode()
            arguments = [
                "template",
                "--file=-",
                f"--environment={state.environment}",
                "--skip-deps",
            ]
            try:
                output = run_helmfile(state.file, arguments, folder, self.allowed, given)
            except BuildError:
                if self.holds_secrets:
                    cause = "rendering failed, and helmfile's message may quote a secret"
                    way_out = "Run helmfile template to see it."
                    raise UnavailableError(cause, way_out, failure="files") from None
                raise
        return printed_objects(e for e in read_documents(output) if not is_helm_test(e.data))

    def _files(self) -> Iterator[str]:
        """Yield its values files, its patches, and the files that its `set` entries take."""
        entries = (each for key in ("values", *PATCH_LISTS) for each in self.settings.get(key, ()))
        settings = (each for key in SET_FLAGS for each in self.settings.get(key, ()))
        named = (*entries, *(each.get("file") for each in settings))
        return (each for each in named if isinstance(each, str))

    def _alone(self, stack: ExitStack) -> list[Json]:
        """`stack` keeps the charts that are put together for it."""
        state, options = self.state, self.options
        release = {k: v for k, v in self.settings.items() if k not in (*_DROPPED, *_TEMPLATES)}
        release |= self._local_chart(stack) | {"namespace": self.namespace}
        if self.settings.get("secrets") or not self.checks_schema:
            release["skipSchemaValidation"] = True
        version = (
            release.get("kubeVersion") or state.data.get("kubeVersion") or options.kube_version
        )
        apis = release.get("apiVersions") or state.data.get("apiVersions") or options.api_versions
        release["kubeVersion"] = version or ""
        release["apiVersions"] = Capabilities(version, tuple(apis)).served()
        environment = {
            "values": [state.data.get("renderedvalues") or {}],
            "kubeContext": dig(state.data, ("environments", state.environment, "kubeContext"), ""),
        }
        kept = {key: state.data[key] for key in _KEPT_OF_STATE if key in state.data}
        return [{"environments": {state.environment: environment}}, kept | {"releases": [release]}]

    def _local_chart(self, stack: ExitStack) -> Json:
        """The settings that point it at a chart on this machine."""
        chart = self.state.chart_of(self.settings)
        if holds_manifests(chart, self.state.checkout):
            for refusal in ChartListing(str(chart), self.state.checkout).refusals:
                raise refusal
            return {"chart": self.state.checkout.on_disk(str(chart))}
        files = replace(ChartStore(self.options).files_of(chart), shows_values=self.shows_values)
        path = stack.enter_context(assembled(files, str(chart)))
        local: Json = {"chart": stack.enter_context(unpacked(path))}
        return local | ({"skipSchemaValidation": True} if files.has_remote_schema else {})

    def _check_dependencies(self) -> None:
        """helmfile downloads those that a release adds by itself, each time."""
        for entry in self.settings.get("dependencies", ()):
            if isinstance(chart := self.state.chart_of(entry), RemoteChart):
                raise UnavailableError("it adds a remote dependency", "Add --fetch.", str(chart))


class _HelmfileReleaseSource(ReleaseSource):
    release: HelmfileRelease

    def __init__(
        self,
        release: HelmfileRelease,
        documents: Sequence[Document],
        declared: Sequence[Json],
        uncounted: Sequence[Uncounted] = (),
    ) -> None:
        super().__init__(release, documents, declared, uncounted)
        if documents and release.settings.get("secrets"):
            text = f"the secrets of release {release.settings['name']} are not decrypted."
            text += " They are taken to set no size or count."
            place = FieldRef(release.declared_by)
            self.findings = [assumption(Reading.SOURCE_ASSUMED, place, text, "secrets")]
        if documents and release.state.skips_hooks:
            text = "helmfile's hooks were not run. They are taken to set no size or count."
            text += " To run them, add --allow-commands."
            note = assumption(Reading.SOURCE_ASSUMED, FieldRef(release.declared_by), text, "hooks")
            self.findings = [*self.findings, note]
