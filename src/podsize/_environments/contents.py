"""What was read for one environment."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from podsize._environments.deploying.namespace_labels import with_labels_joined
from podsize._model.findings.codes import Scaling
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, dig
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.source import RenderOptions, Source, StandIn


class Starts(Struct, frozen=True, eq=False):
    """What is needed to read an environment again."""

    sources: Sequence[Source] = ()
    """Nothing else deploys these sources."""
    options: RenderOptions = RenderOptions()
    clusters: Sequence["Contents"] = ()
    """All that they deploy, as an object in one cluster may deploy to another."""
    missed: Collection[Key] = ()
    """These objects were looked up and not found."""
    found: frozenset[Key] = frozenset()
    """These were looked up and found, as a ConfigMap of values is."""


class Contents(Struct, frozen=True):
    sources: Sequence[Source]
    skipped: int = 0
    """This many files in its folders are no manifests."""
    uncounted: Sequence[Uncounted] = ()
    findings: Sequence[Finding] = ()
    opened: Collection[Document] = ()
    """The objects that deploy others and were expanded, with or without success."""
    origins: Mapping[Source, Manifest] = {}
    """For a source that an object deploys, that object."""
    broken: Mapping[str, Sequence[str]] = {}
    """The errors of the files and folders that could not be read, by path."""
    starts: Starts = Starts()

    @property
    def problems(self) -> list[str]:
        return [line for lines in self.broken.values() for line in lines]

    @property
    def stand_ins(self) -> list[StandIn]:
        return [source for source in self.sources if isinstance(source, StandIn)]

    @property
    def documents(self) -> list[Document]:
        if any(source.only_labels for source in self.sources):
            return with_labels_joined(self.sources, self.origins)
        return [document for source in self.sources for document in source.documents]

    def is_moot(self, finding: Finding) -> bool:
        """Tell whether the way in which an object is deployed mends what the finding says of it."""
        codes = Scaling.REPLICAS_FIGHT_HPA.slug, Scaling.REPLICAS_RESET.slug
        return (
            finding.code in codes and finding.key is not None and self.keeps_replicas(finding.key)
        )

    def keeps_replicas(self, workload: Key) -> bool:
        """Tell whether what deploys a workload leaves its `replicas` as the cluster has it."""
        if not self.origins:
            return False
        from podsize._sources.argocd import ignored_fields
        from podsize._sources.flux import applying

        return any(
            ignored_fields.keeps_replicas(origin, workload)
            or applying.keeps_replicas(origin, identify(document, ""))
            for source, origin in self.origins.items()
            for document in source.documents
            if dig(document.data, ("metadata", "name")) == workload.name
            and identify(document, "").key == workload
        )


def joined(parts: Sequence[Contents]) -> Contents:
    """What several share is there once."""
    return Contents(
        list(dict.fromkeys(source for part in parts for source in part.sources)),
        max((part.skipped for part in parts), default=0),
        list(dict.fromkeys(entry for part in parts for entry in part.uncounted)),
        list(dict.fromkeys(finding for part in parts for finding in part.findings)),
        {document for part in parts for document in part.opened},
        {source: origin for part in parts for source, origin in part.origins.items()},
        {path: lines for part in parts for path, lines in part.broken.items()},
    )
