"""An environment: sources that are deployed together, and the place that they go to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from podsize._environments.contents import Contents
from podsize._environments.reading import Grouping, Search
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import identify
from podsize._model.objects.snapshot import api_versions_in, server_version_in
from podsize._model.policy.spec import PolicySpec
from podsize._model.values.keys import Key
from podsize._sources.registry import FLAGS as FLAGS
from podsize._sources.source import GivenObjects, RenderFlags, RenderOptions, StandIn
from podsize._system.checkout import Checkout

if TYPE_CHECKING:
    from podsize._clients.kubernetes.credentials import Credentials
    from podsize._clients.kubernetes.kubeconfig import Connection


class ClusterAccess(Struct, frozen=True):
    context: str | None
    kubeconfig: str | None


class EnvironmentSpec(RenderFlags, frozen=True, kw_only=True):
    """An environment as the user describes it. Nothing is read yet."""

    name: str | None = None
    paths: tuple[str, ...] = ()
    namespace: str | None = None
    existing: tuple[str, ...] = ()
    cluster: ClusterAccess | None = None
    allowed: tuple[str, ...] = ()
    """What `--allow-path` names."""

    @property
    def knows_cluster(self) -> bool:
        return bool(self.cluster or self.existing)


class Environment(Struct, frozen=True):
    """All that one plan is made from, besides the policy and the flags."""

    contents: Contents
    namespace: str
    """Objects that name no namespace get this one."""
    existing: Sequence[Document] = ()
    """What is running."""
    name: str | None = None
    """It is None if the user named no environment."""
    kube_version: str | None = None
    """It is spelt as the user gave it."""
    paths: Sequence[str] = ()
    """The paths to pass to podsize to plan only this environment."""
    grouping: Grouping = Grouping()
    rests_on: Sequence[StandIn] = ()
    """What is still to be rendered before its name and its contents are certain."""
    origin: Origin | None = None
    earlier_counts: Mapping[Key, int] | None = None
    """On a diff's new side: the most replicas of the old side's workloads that wrote the field."""

    @property
    def reader(self) -> Reader:
        """Return the reader that read it, which runs only as many programs as `--jobs` allows."""
        return self.origin.search.reader if self.origin else Reader()


class Origin(Struct, frozen=True):
    """How a run's environments were found, for a write to learn who else reads a file."""

    flags: EnvironmentSpec
    specs: Sequence[EnvironmentSpec]
    search: Search
    environments: Sequence[Environment]
    """These were found. The ones that `--env` leaves out may hold stand-ins."""
    unread: Sequence[EnvironmentSpec]
    """The run leaves out these environments of the policy."""


def environment_of(
    documents: Sequence[Document],
    namespace: str | None,
    existing: Sequence[Document] = (),
    kube_version: str | None = None,
) -> Environment:
    """Make an environment of objects that were handed over, not read from paths."""
    contents = Contents([GivenObjects(documents)])
    return Environment(contents, namespace or "default", existing, None, kube_version)


class Destination:
    """The cluster that an environment goes to. It is contacted only when something is asked."""

    def __init__(self, spec: EnvironmentSpec, checkout: Checkout) -> None:
        self._spec, self._checkout = spec, checkout

    @cached_property
    def namespace(self) -> str:
        if self._spec.cluster and not self._spec.namespace:
            return self._connection.config.namespace
        return self._spec.namespace or "default"

    def render_options(self, policy: PolicySpec | None) -> RenderOptions:
        spec, policy = self._spec, policy or PolicySpec()
        for name in spec.values:
            if "://" not in name:
                self._checkout.real(name)
            elif spec.name and not spec.fetch:
                from podsize._sources.declarations.repositories import without_credentials

                address = without_credentials(name)
                raise PodsizeError(f"the values file {address} is remote. To use it, add --fetch.")
        return replace(
            RenderOptions(**{name: getattr(spec, name) for name in RenderFlags.__struct_fields__}),
            namespace=self.namespace,
            kube_version=spec.kube_version or policy.kube_version or self._server_version,
            api_versions=spec.api_versions + self._api_versions,
            repositories=tuple(policy.repositories.items()),
            charts=tuple(policy.charts.items()),
            clusters=policy.clusters,
        )

    def read_existing(self, policy: PolicySpec | None, *arriving: Contents) -> list[Document]:
        """Where listing all namespaces is forbidden, those of what is `arriving` are listed."""
        if self._spec.cluster:
            from podsize._clients.kubernetes.listing import read_cluster

            reading = read_cluster(
                self._connection,
                policy,
                lambda: self._namespaces(arriving),
                credentials=self._credentials,
            )
            return [Document(data) for data in reading.objects]
        return self._files

    @cached_property
    def _server_version(self) -> str | None:
        """Charts are rendered for it, and so before the rest of the cluster is read."""
        if not self._spec.cluster:
            return server_version_in(self._files)
        from podsize._clients.kubernetes.api import Api

        with closing(Api(self._connection, self._credentials)) as api:
            return api.server_version()

    @cached_property
    def _api_versions(self) -> tuple[str, ...]:
        if not self._spec.cluster:
            return api_versions_in(self._files)
        from podsize._clients.kubernetes.api import Api

        with closing(Api(self._connection, self._credentials)) as api:
            return api.api_versions()

    @cached_property
    def _credentials(self) -> Credentials:
        from podsize._clients.kubernetes.credentials import Credentials

        return Credentials(self._connection)

    @cached_property
    def _files(self) -> list[Document]:
        if not self._spec.existing:
            return []
        from podsize._app.existing import read_existing

        # A snapshot tells of the cluster as it is, also when a revision is read.
        today = self._checkout.working_tree()
        return [document for path in self._spec.existing for document in read_existing(path, today)]

    def _namespaces(self, arriving: Sequence[Contents]) -> Iterator[str]:
        yield self.namespace
        for document in (document for contents in arriving for document in contents.documents):
            yield identify(document, self.namespace).key.namespace or self.namespace

    @cached_property
    def _connection(self) -> Connection:
        from podsize._clients.kubernetes.kubeconfig import connect

        access = self._spec.cluster or ClusterAccess(None, None)
        return connect(access.context, access.kubeconfig)


def require_chart(spec: EnvironmentSpec, *sides: Contents) -> None:
    """Helm's options must apply to something. In a diff, one side is enough."""
    is_taken = any(source.takes_values for side in sides for source in side.sources)
    if (spec.values or spec.settings or spec.release) and not is_taken:
        raise PodsizeError("--values, --set and --release need a folder with a Chart.yaml.")
