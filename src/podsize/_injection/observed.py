"""What running pods show of the injectors: a workload's own pods, and those of its namespace."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from podsize._injection.containers import Sighting, described
from podsize._injection.selection import ShownPod, any_holds
from podsize._injection.sizes import size_keys
from podsize._model.objects.pod import Pod
from podsize._model.policy.injectors import Injector


class Observed(Struct, frozen=True):
    """A running pod with containers that its template lacks."""

    pod: Pod
    extra: frozenset[str]
    template: ShownPod | None
    """Without the template, an extra container may be one that the workload itself once had."""

    def sighting(self, injector: Injector, template: ShownPod) -> Sighting | None:
        """Return the extra containers that `injector` makes, if there are any."""
        extra = (each for each in self.pod.containers if each.name in self.extra)
        found = {each.name: each for each in extra if described(injector, each.name)}
        return Sighting(found, template) if found else None


class Neighbours:
    """The workloads that run in one namespace. Each question about them is answered once."""

    def __init__(self, observed: Iterable[Observed], running: int) -> None:
        """`observed` are those with extra containers, of `running` workloads in all."""
        self._observed = [(each, each.template) for each in observed if each.template]
        self._running = running
        self._sightings: dict[str, Sighting | None] = {}
        self._usual: set[str] | None = None

    def sighting(self, injector: Injector) -> Sighting | None:
        """Choose the workload whose own annotations hide the least of the installation's sizes."""
        if injector.name not in self._sightings:
            keys = set(size_keys(injector).values())
            seen = (each.sighting(injector, template) for each, template in self._observed)
            # Where the sidecar is the template's own, only the init container is extra.
            whole = (s for s in seen if s and any(c.role != "init" for c in s.containers.values()))
            self._sightings[injector.name] = min(
                whole, key=lambda each: len(keys & each.template.annotations.keys()), default=None
            )
        return self._sightings[injector.name]

    def usual_additions(self, injectors: Sequence[Injector]) -> set[str]:
        """Name the containers that most workloads gain, though they ask no injector for them."""
        if self._usual is None:
            counts = Counter[str]()
            for each, template in self._observed:
                asked = [injector for injector in injectors if any_holds(injector.when, template)]
                counts.update(unexplained(each.extra, asked))
            self._usual = {name for name, count in counts.items() if 2 * count > self._running}
        return self._usual


def unexplained(names: Iterable[str], injectors: Sequence[Injector]) -> set[str]:
    """Keep the names of the containers that none of these injectors makes."""
    return {name for name in names if not any(described(each, name) for each in injectors)}
