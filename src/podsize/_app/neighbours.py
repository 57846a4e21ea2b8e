"""The environments beside those that are written."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from podsize._app.discovery import discover
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._environments.reading import Search
from podsize._sources.declarations.repositories import as_typed, repository_of
from podsize._write.outlines import OutliningReader
from podsize._write.readers import Placed


class Neighbours:
    """They are read only when asked for, and their charts are not rendered."""

    def __init__(self, written: Sequence[Environment]) -> None:
        self._written, self._origin = written, written[0].origin

    def named(self) -> list[Placed]:
        origin = self._origin
        if origin is None:
            return _placed(self._written)
        if not origin.unread:
            return _placed(origin.environments)
        return _outlined([*origin.specs, *origin.unread], origin.search)

    def in_checkout(self) -> list[Placed]:
        origin = self._origin
        if origin is None or not origin.specs[0].paths:
            return []
        spec = origin.specs[0]
        root = repository_of(spec.paths[0]).root
        if root in map(os.path.realpath, spec.paths) and not spec.name:
            return []
        bare = replace(spec, name=None, values=(), settings=(), release=None)
        whole = replace(bare, paths=(as_typed(root),))
        return _outlined([whole], replace(origin.search, base=as_typed(root)))


def _outlined(specs: Sequence[EnvironmentSpec], search: Search) -> list[Placed]:
    """No cluster is contacted for them."""
    offline = [replace(spec, cluster=None, existing=()) for spec in specs]
    with search.reader.session():
        search = replace(search, reader=OutliningReader(search.reader))
        return _placed(discover(offline, search, with_existing=False))


def _placed(environments: Sequence[Environment]) -> list[Placed]:
    return [(each.name, source) for each in environments for source in each.contents.sources]
