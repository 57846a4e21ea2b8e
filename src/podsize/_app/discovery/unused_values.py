"""Adding the findings on values that reach no container."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from podsize._app.discovery.found import discover_others
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._environments.contents import Contents
from podsize._environments.reading import Search
from podsize._model.errors import PodsizeError


def with_unused_values(
    environments: Sequence[Environment], search: Search, specs: Sequence[EnvironmentSpec] = ()
) -> list[Environment]:
    """A value is used if any environment uses it. So if these are only some, give all `specs`."""
    every = [each.contents for each in environments]
    if all(source.is_verbatim for contents in every for source in contents.sources):
        return list(environments)
    from podsize._environments.unused_values import unused_values

    found = unused_values(every, search.reader)
    files = {search.checkout.resolved(f.file) for own in found.values() for f in own if f.file}
    if files and specs:
        with suppress(PodsizeError):  # A fault of another environment is not this run's.
            others = discover_others(specs, search)
            others.render_readers(files)
            readers = (each.contents for each in others.readers_of(files))
            found = unused_values([*every, *readers], search.reader)

    def told(contents: Contents) -> Contents:
        own = (finding for source in contents.sources for finding in found.get(source, ()))
        return replace(contents, findings=[*contents.findings, *own])

    return [replace(each, contents=told(each.contents)) for each in environments]
