"""One invocation: its environments, its policy and its flags."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Protocol

from msgspec.structs import replace

from podsize._app.discovery.found import Discovery
from podsize._app.discovery.notes import notes_on, values_hint
from podsize._app.discovery.selection import (
    require_own_clusters,
    selected,
    share_nothing,
    together,
    wanted_specs,
)
from podsize._app.discovery.specs import base_of, checkout_for, specs_of, with_clones
from podsize._app.discovery.unused_values import with_unused_values
from podsize._app.environment import (
    Destination,
    Environment,
    EnvironmentSpec,
    Origin,
    require_chart,
)
from podsize._app.planning import (
    NO_OVERRIDES,
    EnvironmentPlan,
    plan_environment,
    plan_environments,
)
from podsize._app.policy_file import find_policy, policy_near
from podsize._environments.contents import Contents, joined
from podsize._environments.reading import Search, require_manifests
from podsize._environments.render_pool import Reader, Workers
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import PolicySpec
from podsize._model.wording import some_of
from podsize._policy.overrides.flags import Overrides
from podsize._sources.source import GivenObjects
from podsize._system.checkout import Checkout
from podsize._system.memory import Memory


class Listener(Protocol):
    """It takes what the user should learn at once, even if the command then fails."""

    def note(self, text: str, topic: str = "") -> None:
        """Of many notes with one `topic`, such as "downloads", only the first few may be shown."""

    def findings(self, findings: Sequence[Finding]) -> None: ...

    def progress(self, title: str) -> AbstractContextManager[Callable[[int, int], None]]:
        """Span a slow step, which calls what it gets with the parts done and their total."""


class Run:
    """Each input is read once, when it is first needed."""

    def __init__(
        self,
        spec: EnvironmentSpec,
        listener: Listener,
        *,
        policy_file: str | None = None,
        overrides: Overrides = NO_OVERRIDES,
        node_count: int | None = None,
        only: Sequence[str] = (),
        exclude: Sequence[str] = (),
        jobs: int | None = None,
        is_whole: bool = False,
        uses_cache: bool = True,
    ) -> None:
        self.spec = spec
        """The environment that the flags describe."""
        self.listener = listener
        self.policy_file = policy_file
        self.overrides = overrides
        self.node_count = node_count
        self.only, self.exclude = only, exclude
        """These globs name the environments to keep, and the paths to skip."""
        self.is_whole = is_whole
        """`--all` asks for everything, also for the notes that need no action."""
        self.prints_objects = False
        """Objects that are to be printed are rendered anew, and keep every field."""
        self._jobs, self._uses_cache = jobs, uses_cache
        self._checkout = checkout_for(spec, policy_file)

    @cached_property
    def policy(self) -> PolicySpec | None:
        policy = find_policy(self.policy_file, self._checkout)
        if policy is None and (unused := policy_near(self.spec.paths)):
            fix = f"To use the one nearby, add --policy {unused}"
            self.listener.note(f"note: no policy is in use. {fix}")
        return policy

    @cached_property
    def checkout(self) -> Checkout:
        """Return the working tree, with all that this run may read and write."""
        return with_clones(self._checkout, self.policy)

    @cached_property
    def specs(self) -> list[EnvironmentSpec]:
        return specs_of(self.spec, self.policy, self.checkout, self.exclude)

    @property
    def has_paths(self) -> bool:
        """Tell whether the command line or the policy's environments give any path."""
        return bool(self.spec.paths or self.specs[0].paths)

    def search(self) -> Search:
        """Start a search of the working tree. Those that are made from it share its renders."""
        reader = Reader(Workers(self._jobs, self.listener.progress))
        uses_cache = self._uses_cache and not self.prints_objects
        memory = Memory(self.listener.note, uses_cache=uses_cache, is_whole=self.prints_objects)
        exclude = (*self.exclude, *(self.policy.exclude if self.policy else ()))
        base = base_of(self.spec.paths)
        search = Search(reader, self.policy, exclude, base, memory, self.checkout)
        return replace(search, parts_named_charts=bool(self.only))

    @cached_property
    def environments(self) -> Sequence[Environment]:
        """Return those that `--env` selects. Parts of them may be broken: see `problems`."""
        if not self.has_paths:
            every = [self._running_in(self.spec, Destination(self.spec, self.checkout))]
        else:
            specs = wanted_specs(self.specs, self.only)
            every = self._discovered(specs)
            whole = joined([each.contents for each in every])
            require_manifests([path for spec in specs for path in spec.paths], whole)
            require_chart(self.spec, whole)
        wanted = selected([each.name for each in every], self.only)
        chosen = [each for each in every if each.name in wanted]
        if not self.only:
            require_own_clusters([each.name for each in chosen], self.spec, self.specs)
        # With --env, the rest of the input is of no interest.
        for note in notes_on(chosen, self.specs[0], with_asides=self.is_whole and not self.only):
            self.listener.note(f"note: {note}")
        return chosen

    def _discovered(self, specs: Sequence[EnvironmentSpec]) -> list[Environment]:
        search = self.search()
        discovery = Discovery(specs, search, spares=bool(self.only))
        discovery.render_selected(self.only)
        found = discovery.with_existing()
        # Helm's flags are meant for the environments that are read.
        bare = specs_of(
            EnvironmentSpec(
                fetch=self.spec.fetch,
                enabled=self.spec.enabled,
                allow_commands=self.spec.allow_commands,
            ),
            self.policy,
            self.checkout,
        )
        others = [s for s in bare if specs[0].name and s.name not in {each.name for each in specs}]
        origin = Origin(self.spec, specs, search, found, others)
        return [replace(each, origin=origin) for each in found]

    @property
    def problems(self) -> list[str]:
        """Return the errors of what could not be read."""
        problems = joined([each.contents for each in self.environments]).problems
        # The note has scrolled away by now, and a chart often fails just for want of values.
        hint = problems and values_hint(self.environments, self.specs[0])
        return [*problems, f"{hint[0].upper()}{hint[1:]}"] if hint else problems

    def require_whole(self) -> None:
        """Raise if a part could not be read, for a command whose result would then be wrong."""
        if self.problems:
            raise PodsizeError(*self.problems)

    @property
    def only_environment(self) -> Environment:
        """Raise if there are several, for a command whose output cannot hold two."""
        self.require_whole()
        first, *others = self.environments
        if not others:
            return first
        if not (self.only or self.specs[0].name) and share_nothing(self.environments):
            return together(self.environments)
        names = some_of((str(each.name) for each in self.environments), most=12)
        raise PodsizeError(f"there are several environments: {names}. Choose one with --env.")

    def plans(self, *, probes: bool = False) -> list[EnvironmentPlan]:
        """`probes` also looks for values that reach no container, which may take more renders."""
        environments, origin = self.environments, self.environments[0].origin
        if probes and origin:
            every = (*origin.specs, *origin.unread) if self.only else ()
            environments = with_unused_values(environments, origin.search, every)
        # They are held, so that the process can exit without freeing a plan object by object.
        self._plans = plan_environments(environments, self.policy, self.overrides, self.node_count)
        return self._plans

    def plan(self, environment: Environment, overrides: Overrides | None = None) -> EnvironmentPlan:
        """`overrides` take the place of the flags'."""
        overrides = self.overrides if overrides is None else overrides
        self._plans = [plan_environment(environment, self.policy, overrides, self.node_count)]
        return self._plans[0]

    def _running_in(self, spec: EnvironmentSpec, destination: Destination) -> Environment:
        """With no paths, the workloads that are running are planned."""
        from podsize._engine.fitting import running_workloads

        existing = destination.read_existing(self.policy)
        running = running_workloads(existing, self.policy, destination.namespace)
        own = [each.document for each in running if spec.namespace in (None, each.key.namespace)]
        contents = Contents([GivenObjects(own)])
        return Environment(contents, destination.namespace, existing, spec.name, spec.kube_version)
