"""A pod that an operator builds, with the user's template as a patch."""

from collections.abc import Sequence

from msgspec.structs import replace

from podsize._kinds.reading.pods import assemble_pod, read_containers, read_init_containers
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Container, Pod


def patched_pod(main: Container, specs: Sequence[Field], labels: dict[str, str]) -> Pod:
    """Later pod specs win. The operator's sizes for `main` replace those of its entry."""
    containers: dict[str, Container] = {main.name: main}
    placement: Json = {}
    for spec in specs:
        listed = *read_init_containers(spec["initContainers"]), *read_containers(spec["containers"])
        containers |= {each.name: each for each in listed if each.name != main.name}
        placement |= assemble_pod(spec, []).spec
    ordered = sorted(containers.values(), key=lambda each: each.role == "app")
    return Pod(tuple(ordered), placement, labels)


def foreign(container: Container, reference: Field) -> Container:
    """Mark a container as written in another object, which `reference` names."""
    return replace(container, path=reference.path, resources_path=None)
