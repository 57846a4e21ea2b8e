"""Labels and annotations for an injector that are on the workload, where it never sees them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._injection.selection import ShownPod, acts_on, texts_in
from podsize._injection.sizes import size_keys
from podsize._model.findings.codes import Injecting
from podsize._model.objects.fields import Field
from podsize._model.policy.injectors import Injector


class Misplaced:
    def __init__(self, injectors: Sequence[Injector]) -> None:
        self._readers: dict[tuple[str, str], list[Injector]] = {}
        for injector in injectors:
            for place in set(_read_by(injector)):
                self._readers.setdefault(place, []).append(injector)

    def check(self, candidate: ShownPod, metadata: Field) -> None:
        """`metadata` is the workload's own. Only what would matter on the pod is reported."""
        for part, own in (("labels", candidate.pod.labels), ("annotations", candidate.annotations)):
            for key, value in texts_in(metadata[part].value).items():
                for injector in () if key in own else self._readers.get((part, key), ()):
                    if _matters(injector, candidate, part, key, value):
                        text = f"{key} has no effect here, as {injector.name} only sees pods."
                        fix = "Move it to the pod template's metadata."
                        metadata[part][key].report(Injecting.INJECTOR_IGNORES, f"{text} {fix}")


def _read_by(injector: Injector) -> Iterator[tuple[str, str]]:
    for condition in (*injector.when, *injector.never):
        # Charts put the revision on every object of theirs.
        labels = condition.pod_labels.keys() - {injector.revision_label}
        yield from (("labels", key) for key in labels)
        yield from (("annotations", key) for key in condition.pod_annotations)
    yield from (("annotations", key) for key in size_keys(injector).values())


def _matters(injector: Injector, candidate: ShownPod, part: str, key: str, value: str) -> bool:
    acts, pod = acts_on(injector, candidate), candidate.pod
    if key in size_keys(injector).values():
        return acts
    if part == "labels":
        moved = replace(candidate, pod=replace(pod, labels={**pod.labels, key: value}))
    else:
        moved = replace(candidate, annotations={**candidate.annotations, key: value})
    return acts_on(injector, moved) != acts
