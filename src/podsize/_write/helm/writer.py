"""What the releases of one environment want written. A chart's templates are never edited."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

from podsize._engine.changes.layers import is_amount, is_placement
from podsize._engine.changes.whole_cores import as_number
from podsize._model.errors import PodsizeError
from podsize._model.objects.difference import ABSENT
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._sources.helm.release import ReleaseSource
from podsize._sources.own_files import author_of
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.argocd.layers import ApplicationLayers
from podsize._write.candidates import Rank, stack_of
from podsize._write.edits.location import Location
from podsize._write.flux.layers import FluxLayers
from podsize._write.helm.bare import BareLayers
from podsize._write.helm.changes import ReleaseChanges
from podsize._write.helm.deployer import DeployerLayers
from podsize._write.helm.edits import FieldEdit, ValueEdit, list_on
from podsize._write.helm.followers import follower_test, is_as_planned
from podsize._write.helm.layers import ValuesLayers
from podsize._write.helm.parents import ParentPaths
from podsize._write.helm.policy_layer import PolicyLayer
from podsize._write.helm.routing import Router
from podsize._write.helm.values import value_edits, values_for
from podsize._write.helmfile.layers import HelmfileLayers
from podsize._write.literals import literals
from podsize._write.request import ObjectField, WriteRequest, collecting
from podsize._write.wanted import Candidate, WantedValue, Writer

DEPLOYER_LAYERS: Sequence[type[DeployerLayers]] = (
    BareLayers,
    FluxLayers,
    ApplicationLayers,
    HelmfileLayers,
)


class HelmWriter(Writer):
    def __init__(self, sources: Sequence[Source], request: WriteRequest) -> None:
        super().__init__(sources, request)
        releases = (each for each in sources if isinstance(each, ReleaseSource))
        self._routers = {
            each: Router(
                ReleaseChanges(each, request, self.findings), Sandbox(each), request.policy
            )
            for each in releases
        }
        self._reachable: dict[ReleaseSource, list[FieldEdit]] = {}
        """The first round notes here the edits that values can carry."""
        self._layers, self._paths = cache(_values_layers), cache(self._paths_in)

    @staticmethod
    def takes(source: Source) -> bool:
        return isinstance(source, ReleaseSource)

    @staticmethod
    def hides(source: Source, location: Location) -> bool:
        return isinstance(source, ReleaseSource) and _values_layers(source).hides(location)

    @staticmethod
    def ignores(source: Source, file: str) -> bool:
        return isinstance(source, ReleaseSource) and _deployer_layers(source).passes_over(file)

    def asked(self) -> Iterator[WantedValue]:
        by_values: dict[ReleaseSource, list[FieldEdit]] = {}
        for source, router in self._routers.items():
            with collecting(self.problems):
                edits = [(each, _patches_of(each)) for each in router.changes.field_edits()]
                owner = FieldRef(source.declared_by)
                yield from (WantedValue(source, [e.outcome], own, owner) for e, own in edits if own)
                by_values[source] = [each for each, patches in edits if not patches]
        errors = self._probe(by_values)
        for source, edits_left in by_values.items():
            with collecting(self.problems):
                if error := errors.get(source):
                    raise error
                yield from self._asked_of(source, self._routers[source], edits_left)

    def derived(self, edited: Mapping[Source, Source]) -> Iterator[WantedValue]:
        for source, edits in self._reachable.items():
            if isinstance(now := edited.get(source), ReleaseSource) and not now.uncounted:
                with collecting(self.problems):
                    yield from self._derived_for(source, now, edits)

    def unwritable(self) -> Iterator[ObjectField]:
        edits = {source: list(each.changes.field_edits()) for source, each in self._routers.items()}
        for error in filter(None, self._probe(edits).values()):
            raise error
        for source, router in self._routers.items():
            router.reachable(edits[source])
            yield from router.changes.missed

    def _probe(
        self, edits: Mapping[ReleaseSource, list[FieldEdit]]
    ) -> dict[ReleaseSource, PodsizeError | None]:
        sources = [source for source in edits if edits[source]]
        errors = self.request.reader.overlapping(
            lambda s: self._routers[s].probe(edits[s]), sources
        )
        return dict(zip(sources, errors, strict=True))

    def _asked_of(
        self, source: ReleaseSource, router: Router, by_values: list[FieldEdit]
    ) -> Iterator[WantedValue]:
        owner = FieldRef(source.declared_by)
        self._reachable[source] = edits = router.reachable(by_values)
        asked = [each for each in edits if not each.is_derived]
        if not asked:
            return
        values = values_for(router, asked, asked)
        router.sandbox.keep(values)
        way_out, follows = _deployer_layers(source).way_out, follower_test(router, asked)
        for value in value_edits(router, values, asked):
            candidates = self._candidates(source, value)
            yield WantedValue(source, value.outcomes, candidates, owner, way_out, follows)

    def _candidates(self, source: ReleaseSource, change: ValueEdit) -> Iterator[Candidate]:
        """Where a chart renders the object that declares the release, its values come first."""
        layers, deployer = self._layers(source), _deployer_layers(source)
        if isinstance(parent := self._parents.get(source), ReleaseSource):
            passed = self._paths(parent).changes_for(source.key.name, layers, change)
            options = [self._candidates(parent, each) for each in passed]
            # A wrong path fails in every layer, so each gets its best candidate before any other.
            yield from (best for each in options for best in islice(each, 1))
            yield from options[0] if options else ()
        ranked = layers.candidates(change)
        first = Rank.HOLDS if deployer.has_templates else Rank.NEW
        yield from (candidate for rank, candidate in ranked if rank <= first)
        checkout, field = source.release.options.checkout, str(change.route[-1])
        yield from literals(source, checkout, change.present, change.value, field)
        yield from (candidate for rank, candidate in ranked if first < rank <= Rank.NEW)
        for route, value in layers.for_new_layer(change):
            yield from deployer.with_value(route, value)
        yield from (candidate for rank, candidate in ranked if rank > Rank.NEW)

    def _derived_for(
        self, source: ReleaseSource, now: ReleaseSource, edits: list[FieldEdit]
    ) -> Iterator[WantedValue]:
        router, layer = self._routers[source], PolicyLayer(now, self.request)
        # It may hold values that this render hides.
        is_spared = layer.old is not None and self.request.spares(author_of(layer.old))
        if is_spared and is_as_planned(router.changes, now.documents, edits):
            return
        # Helm replaces a list whole, so the layer's copy of one must have the resized values too.
        heads = {list_on(router.route_of(each)) for each in edits if each.is_derived} - {None}
        own = [e for e in edits if e.is_derived or list_on(router.route_of(e)) in heads]
        values = values_for(router, own, edits) if own else {}
        if layer.is_needed(values):
            candidates = layer.candidates(
                values, router.changes.rests_on_policy, _deployer_layers(now)
            )
            last = {(each.field.identity, each.edit.path): each for each in edits}
            outcomes = [each.outcome for each in last.values() if _shows_in_layer(each)]
            owner, follows = FieldRef(source.declared_by), follower_test(router, edits)
            yield WantedValue(source, outcomes, candidates, owner, layer.way_out, follows)

    def _paths_in(self, parent: ReleaseSource) -> ParentPaths:
        return ParentPaths(self._layers(parent).merged)

    @cached_property
    def _parents(self) -> dict[Source, Source | None]:
        """This gives each release the source that holds the object which declares it."""
        contents = self.request.contents
        sources = {document: each for each in contents.sources for document in each.documents}
        return {each: sources.get(origin.document) for each, origin in contents.origins.items()}


def _deployer_layers(source: ReleaseSource) -> DeployerLayers:
    return next(each for each in DEPLOYER_LAYERS if each.takes(source.release))(source)


def _values_layers(source: ReleaseSource) -> ValuesLayers:
    return ValuesLayers(source.release, _deployer_layers(source))


def _patches_of(change: FieldEdit) -> list[Candidate]:
    """A post-renderer's patch beats every value, so a field that one sets is changed there."""
    document, edit = change.outcome.document, change.edit
    if change.is_derived or edit.value is None:
        return []
    stack = stack_of(document, edit.path)
    value = as_number(edit, document.data).value
    return [Candidate({s.place: s.spelt(value)}) for s in stack.slots if s.held is not ABSENT]


def _shows_in_layer(change: FieldEdit) -> bool:
    """Only sizes and placement are read back from a file of derived values."""
    is_size = is_amount(change.edit.path) or is_placement(change.edit.path)
    return not change.is_derived or (is_size and change.edit.value is not None)
