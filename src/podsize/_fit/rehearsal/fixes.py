"""Changes that may let a stalled release through. One is advised only if all runs then complete."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.rehearsal.node_changes import node_changes
from podsize._fit.rehearsal.runs import RehearsalRun, StuckPods, Variation, runs_of
from podsize._fit.rehearsal.start import StartingState
from podsize._fit.rehearsal.state import OutOfStepsError
from podsize._fit.solver.search import Effort
from podsize._model.objects.workload import RollingUpdate, Share
from podsize._model.values.amounts import format_amount
from podsize._model.wording import some_of

_STEPS = 500_000
_STEPS_TO_PREPARE_PODS = 100
_MOST_RAISES = 8


class Fixes:
    def __init__(
        self,
        start: StartingState,
        variation: Variation,
        stalls: Sequence[StuckPods],
        start_on: Callable[[NodeIndex], StartingState],
    ) -> None:
        self._start, self._variation, self._stalls = start, variation, stalls
        self._start_on, self._effort = start_on, Effort(_STEPS)

    def advice(self) -> str | None:
        """Advise up to two fixes: one that needs no more room, and one that makes room."""
        if any(stall.kind == "admission" for stall in self._stalls):
            return None
        ways, tries = [], [lambda: self._strategy() or self._order(), self._room]
        # A quota is the easiest to change, and nodes are the hardest.
        with suppress(OutOfStepsError):
            for each in tries[::-1] if any(stall.refusal for stall in self._stalls) else tries:
                ways.append(each())
        found = [way for way in ways if way]
        return " Or ".join([*found[:1], *(way[0].lower() + way[1:] for way in found[1:])]) or None

    def _failure(
        self, variation: Variation, start: StartingState | None = None
    ) -> RehearsalRun | None:
        runs = runs_of(start or self._start, variation, self._effort)
        return next((run for run in runs if run.stalls), None)

    def _strategy(self) -> str | None:
        rolling = {
            stall.rollout: RollingUpdate(Share(0) if scale.per_node else now.max_surge, Share(1))
            for stall in self._stalls
            if (now := (scale := stall.rollout.workload.workload.scale).rolling_update)
            and stall.rollout.may_remove == 0
            and stall.rollout.replaces_pods
        }
        if not rolling or self._failure(replace(self._variation, rolling=rolling)):
            return None
        names = some_of(str(rollout.key) for rollout in rolling)
        text = f"Set maxUnavailable: 1 on {names}."
        if any(rollout.workload.workload.scale.per_node for rollout in rolling):
            text += " A DaemonSet then needs maxSurge: 0."
        if any(rollout.workload.replicas.declared == 1 for rollout in rolling):
            text += " With one replica, that means a moment with none."
        return text

    def _order(self) -> str | None:
        keys = list(dict.fromkeys(stall.rollout.key for stall in self._stalls))
        every = {each.rollout.key for each in self._start.pod_sets}
        for first in dict.fromkeys((*((key,) for key in keys[:3]), tuple(keys))):
            if len(first) < len(every) and not self._failure(replace(self._variation, first=first)):
                up = "it is" if len(first) == 1 else "they are"
                return f"Apply {some_of(map(str, first))} first, and the rest once {up} up."
        rest = every.difference(keys)
        if rest and not self._failure(replace(self._variation, first=rest)):
            return f"Apply {some_of(map(str, keys))} last, once the rest is up."
        return None

    def _room(self) -> str | None:
        """Try higher quotas, more nodes, or both."""
        raises, failure = self._with_quotas_raised(self._start)
        if failure is None:
            return f"Raise {raises}." if raises else None
        for words, index in node_changes(self._start, [*failure.stalls, *self._stalls]):
            raises, failure = self._with_quotas_raised(self._prepared(index))
            if failure is None:
                return f"{words}, and raise {raises}." if raises else f"{words}."
        return None

    def _with_quotas_raised(self, start: StartingState) -> tuple[str, RehearsalRun | None]:
        """Raise quotas until all runs complete. Say what was raised, and return a failed run."""
        raised: dict[int, int] = {}
        run = self._failure(self._variation, start)
        for _ in range(_MOST_RAISES):
            if not (run and (refused := [(s, s.refusal) for s in run.stalls if s.refusal])):
                break
            limit = refused[0][1].limit
            # One more pod gets a rollout moving, and then old pods make room.
            lacking = sum(
                r.amount * r.pods for s, r in refused if r.limit == limit and not _rolls(s)
            )
            spare = run.state.hard[limit] - run.state.used[limit]
            raised[limit] = raised.get(limit, 0) + (lacking or refused[0][1].amount) - spare
            run = self._failure(replace(self._variation, raised=dict(raised)), start)
        return some_of(self._raised(number, more) for number, more in raised.items()), run

    def _raised(self, number: int, more: int) -> str:
        limit = self._start.limits[number]
        key = limit.usage.quota_key
        return f"{key.key} to {format_amount(key.resource, limit.hard + more)} in {limit.quota}"

    def _prepared(self, index: NodeIndex) -> StartingState:
        start = self._start
        groups = len(start.pods) + len(start.capacity.residents) + len(index.nodes)
        if not self._effort.spend(groups * _STEPS_TO_PREPARE_PODS):
            raise OutOfStepsError
        return self._start_on(index)


def _rolls(stall: StuckPods) -> bool:
    return stall.rollout.replaces_pods and stall.rollout.old is not None
