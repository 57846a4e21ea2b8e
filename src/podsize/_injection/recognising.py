"""The injected containers of a pod that has been through its injectors, as the webhook gets it."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from podsize._injection.catalog import injectors_with
from podsize._injection.containers import described, with_leader
from podsize._model.objects.pod import Injection, Pod
from podsize._model.policy.injectors import Injector


def recognised(pod: Pod, added: Set[str], own: Sequence[Injector]) -> Pod:
    """Mark those of the `added` containers that a known injector makes."""
    containers = {container.name: container for container in pod.containers}
    for injector in (each for each in injectors_with(own) if each.enabled):
        sharing = []
        for name in [name for name in containers if name in added]:
            if spec := described(injector, name):
                containers[name] = replace(containers[name], injection=Injection(injector.name))
                if spec.resources is None and injector.size_annotations:
                    sharing.append(containers[name])
        containers |= {each.name: each for each in (with_leader(sharing) if sharing else ())}
    return replace(pod, containers=tuple(containers.values()))
