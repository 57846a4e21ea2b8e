"""What a snapshot keeps for the injectors."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from podsize._injection.catalog import injectors_with, sources_of
from podsize._kinds.shapes import CONTAINER, SCALAR, Shape, keep, merged, under, whole
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.injectors import Injector, Match


class InjectorFields(Struct, frozen=True):
    annotations: frozenset[str]
    """The annotations that podsize reads. Others, such as Vault's templates, may hold secrets."""
    sources: Mapping[tuple[str, str], Shape]
    """The kinds that size an injected container."""


def injector_fields(own: Sequence[Injector] = ()) -> InjectorFields:
    injectors, sources = injectors_with(own), dict[tuple[str, str], Shape]()
    annotations = {key for injector in injectors for key in _annotations_of(injector) if key}
    for source in sources_of(injectors):
        annotations.add(source.annotation)
        parts = [under(parse_path(path), SCALAR) for path in source.where]
        parts.append(under(parse_path(source.resources), keep(requests=whole, limits=whole)))
        if source.init_containers:
            parts.append(under(parse_path(source.init_containers), CONTAINER))
        kind = source.group, source.kind
        sources[kind] = merged(sources.get(kind, {}), *parts)
    return InjectorFields(frozenset(annotations), sources)


def _annotations_of(injector: Injector) -> Iterator[str]:
    for condition in (*injector.when, *injector.never):
        matches: tuple[Match, ...] = (condition, *condition.unless)
        for match in matches:
            yield from (*match.namespace_annotations, *match.pod_annotations)
    for container in injector.containers:
        yield from (*container.first_if, *container.omitted_if, *container.only_if)
    if keys := injector.size_annotations:
        yield from (*keys.requests.values(), *keys.limits.values())
    yield from (*injector.switches, *injector.native_annotations, injector.repeat_for)
    yield from (*injector.languages, *injector.languages.values(), injector.languages_in)
    yield injector.template_annotation
