"""The labels and annotations that a deployer puts on a Namespace, which others may declare too."""

from collections.abc import Mapping, Sequence

from podsize._model.objects.document import Document, dig, position_of, reading_notes
from podsize._model.objects.manifest import Manifest
from podsize._sources.source import Source


def with_labels_joined(
    sources: Sequence[Source], origins: Mapping[Source, Manifest]
) -> list[Document]:
    """Give all documents, with each such Namespace once."""
    documents: list[Document] = []
    places: dict[str, int] = {}
    declared: set[tuple[str, int]] = set()
    for source in sorted(sources, key=lambda each: each.only_labels):
        deployer = id(origins[source].document) if source in origins else 0
        for document in source.documents:
            name = str(dig(document.data, ("metadata", "name")))
            if source.only_labels and name in places:
                # A deployer that declares the Namespace itself adds nothing to it.
                if (name, deployer) not in declared:
                    documents[places[name]] = _labelled(documents[places[name]], document)
                continue
            if (document.data.get("apiVersion"), document.data.get("kind")) == ("v1", "Namespace"):
                places[name] = len(documents)
                declared.add((name, deployer))
            documents.append(document)
    return documents


def _labelled(namespace: Document, addition: Document) -> Document:
    metadata = dict(namespace.data["metadata"])
    for key, added in addition.data["metadata"].items():
        if isinstance(added, dict) and isinstance(own := metadata.get(key) or {}, dict):
            metadata[key] = own | added
    data = namespace.data | {"metadata": metadata}
    return Document(data, namespace.file, position_of(namespace), reading_notes(namespace))
