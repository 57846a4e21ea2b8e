"""A release of a chart, which flags, a HelmRelease, an Application or a helmfile declare."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from podsize._engine.changes.layers import (
    Identity,
    by_identity,
    differences,
    is_amount,
    is_placement,
    with_layer,
)
from podsize._engine.changes.rendering import is_helm_test
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, Trail, ValueOrigin, dig, position_of
from podsize._model.objects.edits import Author
from podsize._model.objects.manifest import identify
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key, Path
from podsize._sources.declarations.declared import DeclaredSource, in_namespace, left_out
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.declarations.secrecy import (
    MASK,
    Masking,
    mark_all,
    masks_of,
    may_quote_secret,
)
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.charts.idle_files import uses_files
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.helm.rendering import ChartFiles, HelmCall, in_chart, render
from podsize._sources.helm.values.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    WrittenValues,
    files_in,
    policy_file_of,
    real_paths,
)
from podsize._sources.own_files import author_of
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, Source, SourceRef, StandIn
from podsize._system.printed import Printed
from podsize._system.programs import BuildError, UnavailableError

if TYPE_CHECKING:
    from podsize._sources.helm.probing.origins import SizeOrigins


class DeclaredRelease(SourceRef, frozen=True, kw_only=True):
    """Reading it never raises: what cannot be rendered is uncounted."""

    namespace: str
    layers: tuple[Layer, ...] = ()
    """They are in rising precedence, above the chart's own values."""
    declared_by: Document
    """This is an object, or else any value in a file."""
    options: RenderOptions
    checks_schema: bool = True
    """It is False if some values are not known, as the schema may require them."""
    shows_values: bool = False
    """If it is True, the render gains an object that holds the values."""

    def printed(self) -> list[Printed]:
        """Return its objects as the program prints them."""
        raise NotImplementedError

    def documents(self) -> list[Document]:
        values = self.written_values()
        return [self.traced(each.data, self.template_of(each), values) for each in self.printed()]

    def stand_in(self) -> StandIn:
        settings, is_plain = self._settings(), self.is_plain
        return StandIn(self, self.declared_by, settings, self.namespace, is_plain=is_plain)

    @property
    def is_plain(self) -> bool:
        """Whether its inputs and settings show all that goes into its objects."""
        return False

    def _settings(self) -> list[object]:
        """Return the values that stand in no file of their own."""
        inline = [e.content(self.options) for e in self.layers if isinstance(e, InlineValues)]
        parameters = (f"{e.name}={e.value}" for e in self.layers if isinstance(e, Parameter))
        return [*inline, *parameters]

    def template_of(self, printed: Printed) -> Document | None:
        file = self.own_file(printed.template) if printed.template else ""
        return Document({}, file) if file else None

    def traced(self, data: Json, template: Document | None, values: WrittenValues) -> Document:
        data, owner = in_namespace(data, self.namespace), self.declared_by
        return Document(data, owner.file, _Rendered(data, self, values, owner, template))

    @property
    def holds_secrets(self) -> bool:
        return False

    def folder(self) -> str:
        """Return its chart's folder. That is empty for a remote chart."""
        raise NotImplementedError

    def own_file(self, name: str) -> str:
        """Return the path of one of the chart's files, or "" if the repository lacks it."""
        checkout, path = self.options.checkout, in_chart(self.folder(), name)

        def find() -> str:
            if not (checkout.holds(path) and checkout.is_file(path)):
                return ""
            real = checkout.real(path)
            return path if real == os.path.abspath(path) else as_typed(real)

        return self.folder() and self.options.memory.once((in_chart, path, checkout), find)

    def written_values(self) -> WrittenValues:
        defaults = self.own_file("values.yaml")
        return WrittenValues(self.layers, self.options, defaults, self.folder())

    def with_flags_as_layers(self) -> Self:
        """Return the release with `--set` as layers, so that `with_values` can beat those too."""
        return self

    def with_values(self, extra: Json) -> Self:
        """They beat every layer."""
        beaten = [
            each
            for each in self.layers
            if isinstance(each, Parameter) and dig(extra, each.path, self) is not self
        ]
        top = InlineValues(FieldRef(Document(extra)), json.dumps(extra, ensure_ascii=False))
        rest = self.without(beaten)
        return replace(rest, layers=(*rest.layers, top))

    def without(self, layers: Collection[Layer]) -> Self:
        return replace(self, layers=tuple(each for each in self.layers if each not in layers))

    def without_schema(self) -> Self:
        return replace(self, checks_schema=False)

    def showing_values(self) -> Self:
        return replace(self, shows_values=True)

    def without_policy_layer(self) -> Self:
        return self.without(list(filter(policy_file_of, self.layers)))

    @property
    def policy_file(self) -> str | None:
        return next(filter(None, map(policy_file_of, reversed(self.layers))), None)

    def rendered(self) -> tuple[list[Document], list[Json]]:
        """Return its objects twice: with what a policy derived and a receipt, and without both."""
        documents, file = self.documents(), self.policy_file
        if file is None:
            return documents, [each.data for each in documents]
        bare = self.without_policy_layer().documents()
        author = author_of(self.options.checkout.read(file))
        layered = by_identity(each.data for each in documents)
        declared = by_identity(each.data for each in bare)
        return [
            Document(
                _with_sizes(data, layered.get(key, data), author), each.file, position_of(each)
            )
            for (key, data), each in zip(declared.items(), bare, strict=True)
        ], list(declared.values())


def _with_sizes(declared: Json, layered: Json, author: Author) -> Json:
    """Two renders also differ in checksums and random values, which are not podsize's."""
    edits = differences(declared, layered)
    sizes = (edit for edit in edits if is_amount(edit.path) or is_placement(edit.path))
    return with_layer(declared, sizes, author)


class RenderedFrom(Trail):
    """It traces a field to the value that sets it.

    Failing that, a single value is put down to the template, and anything else to the `owner`.
    """

    def __init__(
        self,
        data: Json,
        release: DeclaredRelease,
        values: WrittenValues,
        owner: Document,
        template: Document | None = None,
    ) -> None:
        self._data, self._release, self._values = data, release, values
        self._owner, self._template = owner, template

    def source(self, path: Path) -> tuple[Document, Path]:
        if holder := self._values.holder_of(self._data, path):
            return holder.document, holder.path
        is_single = not isinstance(dig(self._data, path), dict | list | None)
        is_templates = self._template and is_single and path[0] != "metadata"
        return (is_templates and self._template) or self._owner, ()

    def origin(self, path: Path, value: Any) -> ValueOrigin | None:
        """`source` goes by names and equal values. This asks Helm, where it can."""
        release, values = self._release, self._values
        files = (each.path for each in release.layers if isinstance(each, ValuesFile))
        with suppress(PodsizeError):
            if not all(map(values.checkout.is_file, files)):  # A pipe can be read only once.
                return super().origin(path, value)
            sizes = release.options.memory.once(values, self._size_origins)
            if field := sizes.field_for(self._data, path, value):
                return sizes.origin(field, self._template)
        return super().origin(path, value)

    def _size_origins(self) -> "SizeOrigins":
        from podsize._sources.helm.probing.origins import SizeOrigins
        from podsize._sources.helm.probing.sandboxes import Sandbox

        release = self._release.with_flags_as_layers().without_policy_layer()
        sandbox = Sandbox(ReleaseSource(release, [], [each.data for each in release.documents()]))
        store = ChartStore(replace(release.options, checkout=self._values.checkout))
        return SizeOrigins(sandbox, release.layers, self._values, store, release.holds_secrets)


class _Rendered(RenderedFrom, Masking):
    """This is the position of an object that a chart may have given a Secret's value."""


class ChartRelease(DeclaredRelease, frozen=True, kw_only=True):
    chart: str | RemoteChart
    """Unless it is remote, this is the path of a folder or an archive."""
    name: str
    capabilities: Capabilities
    has_defaults: bool = True
    """If it is False, the chart's own values.yaml is left out."""
    flags: tuple[str, ...] = ()
    """These are further flags for `helm template`."""
    keeps_tests: bool = False
    """Whether its deployer runs `helm test`."""
    goes_to_kustomize: bool = False
    """Whether an overlay or a post-renderer takes its objects."""
    other_files: tuple[str, ...] = ()
    """It reads these besides its layers, or would if they were there."""
    refusal: Uncounted | None = None
    """This says why it cannot be rendered, if that is known beforehand."""

    @property
    def holds_secrets(self) -> bool:
        in_values = any(isinstance(each, InlineValues) and each.is_secret for each in self.layers)
        return in_values or bool(masks_of(self.declared_by))

    def twin(self) -> Self | None:
        """Give the same release with placeholders for the values of Secrets, if that is known."""
        return None

    def read(self) -> "ReleaseSource":
        if self.refusal:
            folder = os.path.dirname(self.own_file("Chart.yaml"))
            return ReleaseSource(self, [], [], [self.refusal], folder)
        try:
            source = ReleaseSource(self, *self.rendered())
        except PodsizeError as error:
            entry = left_out(self.declared_by, error, self.options, self.namespace)
            return ReleaseSource(self, [], [], [entry])
        if self.holds_secrets:
            twins: list[Document] = []
            with suppress(PodsizeError):
                twins = twin.rendered()[0] if (twin := self.twin()) else []
            mark_all(source.documents, twins)
        return source

    def parts(self) -> set[str]:
        checkout = self.options.checkout
        files = real_paths(files_in(self.layers), checkout)
        return ChartStore(self.options).local_parts(self.chart) | files

    def inputs(self) -> set[str]:
        files = real_paths((*files_in(self.layers), *self.other_files), self.options.checkout)
        return ChartStore(self.options).inputs(self.chart).difference(self._idle().values()) | files

    def _idle(self) -> dict[str, str]:
        """Return the chart's files that this release does not read: see `ChartStore.idle_in`."""
        options, checkout = self.options, self.options.checkout

        def is_used_by(file: str) -> bool:
            return not checkout.is_file(file) or uses_files([checkout.read_bytes(file)])

        with suppress(PodsizeError):
            if idle := ChartStore(options).idle_in(self.chart):
                given = repr((self._settings(), self.flags)).encode(errors="replace")
                files = files_in(self.layers)
                by_files = (
                    options.memory.once((uses_files, f, checkout), partial(is_used_by, f))
                    for f in files
                )
                return {} if uses_files([given]) or any(by_files) else idle
        return {}

    @property
    def is_plain(self) -> bool:
        """Values from a URL or a pipe cannot be searched beforehand."""
        checkout, files = self.options.checkout, files_in(self.layers)
        return not self.refusal and all(checkout.holds(f) and checkout.is_file(f) for f in files)

    def archives(self) -> Iterable[str]:
        with self.chart_files() as files:
            return list(files.archives())

    def folder(self) -> str:
        return self.chart if isinstance(self.chart, str) else ""

    def written_values(self) -> WrittenValues:
        defaults = self.own_file("values.yaml") if self.has_defaults else ""
        return WrittenValues(self.layers, self.options, defaults, self.chart)

    @contextmanager
    def chart_files(self) -> Iterator[ChartFiles]:
        yield ChartStore(self.options).files_of(self.chart)

    def objects(self) -> list[Json]:
        return [each.data for each in self.printed()]

    def printed(self) -> list[Printed]:
        chart, options = self.chart, self.options
        if isinstance(chart, RemoteChart) and may_quote_secret(self.declared_by):
            chart = replace(chart, label=chart.label or MASK)
        files = ChartStore(self.options).files_of(chart)
        files = replace(
            files,
            has_defaults=self.has_defaults,
            shows_values=self.shows_values,
            idle=frozenset(self._idle()),
        )
        settings = tuple(
            each.as_flag(options.checkout) for each in self.layers if isinstance(each, Parameter)
        )
        call = HelmCall(
            chart=str(chart),
            files=files,
            name=self.name,
            namespace=self.namespace,
            capabilities=self.capabilities,
            values=[each for each in self.layers if not isinstance(each, Parameter)],
            settings=settings + self.flags,
            checks_schema=self.checks_schema,
            holds_secrets=self.holds_secrets,
            is_whole=self.goes_to_kustomize,
            options=options,
        )
        try:
            return [
                each for each in render(call) if self.keeps_tests or not is_helm_test(each.data)
            ]
        except BuildError:
            if self.holds_secrets:
                cause = "rendering failed, and Helm's message may quote a Secret"
                way_out = "Run helm template to see it."
                raise UnavailableError(cause, way_out, call.chart, failure="files") from None
            raise


class ReleaseSource(DeclaredSource):
    """It holds the objects of a release, which are changed through the release's values."""

    def __init__(
        self,
        release: DeclaredRelease,
        documents: Sequence[Document],
        declared: Sequence[Json],
        uncounted: Sequence[Uncounted] = (),
        path: str | None = None,
    ) -> None:
        super().__init__(release.declared_by, documents, uncounted, path)
        self.release, self._declared = release, declared

    @property
    def key(self) -> Key:
        return identify(self.declared_by, "").key

    @property
    def label(self) -> str:
        """This is its name in messages."""
        return str(self.key) if self.key.kind else self.path

    @cached_property
    def declared(self) -> dict[Identity, Json]:
        """These are its objects, without what a policy derives."""
        return by_identity(self._declared)


def release_behind(source: Source | None) -> DeclaredRelease | None:
    """Return the release that rendered a source's objects, if a chart did."""
    return source.release if isinstance(source, ReleaseSource) else None
