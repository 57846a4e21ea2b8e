"""One invocation: its environments, its policy and its flags."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Protocol

from podsize._app.environment import Destination, Environment, EnvironmentSpec, require_chart
from podsize._app.planning import NO_OVERRIDES, EnvironmentPlan, plan_environment
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import PolicySpec
from podsize._policy.sizing.overrides import Overrides
from podsize._sources.policy_file import find_policy, policy_near
from podsize._sources.reader import Reader
from podsize._sources.reading import Contents, read_paths
from podsize._sources.source import GivenObjects


class Listener(Protocol):
    """Takes what the user should learn at once, even if the command then fails."""

    def note(self, text: str) -> None: ...

    def findings(self, findings: Sequence[Finding]) -> None: ...

    def progress(self, title: str) -> AbstractContextManager[Callable[[int, int], None]]:
        """Spans a slow step, which calls what it gets with the parts done and their total."""


class Run:
    """Each input is read once, when it is first needed."""

    def __init__(
        self,
        spec: EnvironmentSpec,
        listener: Listener,
        *,
        policy_file: str | None = None,
        overrides: Overrides = NO_OVERRIDES,
        node_count: int = 1,
        only: Sequence[str] = (),
        exclude: Sequence[str] = (),
        jobs: int | None = None,
    ) -> None:
        self.spec = spec
        """The environment that the flags describe."""
        self.listener = listener
        self.policy_file = policy_file
        self.overrides = overrides
        self.node_count = node_count
        self.only, self.exclude = only, exclude
        """Globs: of the environments to keep, and of the paths to skip."""
        self.reader = Reader(jobs, listener.progress)

    @cached_property
    def policy(self) -> PolicySpec | None:
        policy = find_policy(self.policy_file)
        if policy is None and (unused := policy_near(self.spec.paths)):
            fix = f"To use the one nearby, add --policy {unused}"
            self.listener.note(f"note: no policy is in use. {fix}")
        return policy

    @cached_property
    def environments(self) -> Sequence[Environment]:
        return [self._open(self.spec)]

    @property
    def only_environment(self) -> Environment:
        """For a command whose output cannot hold two."""
        (environment,) = self.environments
        return environment

    def plans(self) -> list[EnvironmentPlan]:
        return [self.plan(environment) for environment in self.environments]

    def plan(self, environment: Environment, overrides: Overrides | None = None) -> EnvironmentPlan:
        """`overrides` take the place of the flags'."""
        overrides = self.overrides if overrides is None else overrides
        # Held, so that the process can exit without freeing a plan object by object.
        self._last_plan = plan_environment(environment, self.policy, overrides, self.node_count)
        return self._last_plan

    def _open(self, spec: EnvironmentSpec) -> Environment:
        destination = Destination(spec)
        if not spec.paths:
            return self._running_in(spec, destination)
        contents = read_paths(
            spec.paths, destination.render_options(self.policy), reader=self.reader
        )
        require_chart(spec, contents)
        existing = destination.read_existing(self.policy, contents)
        return Environment(contents, destination.namespace, existing, spec.name, spec.kube_version)

    def _running_in(self, spec: EnvironmentSpec, destination: Destination) -> Environment:
        """With no paths, the workloads that are running are planned."""
        from podsize._engine.fitting import running_workloads

        existing = destination.read_existing(self.policy)
        running = running_workloads(existing, self.policy, destination.namespace)
        own = [each.document for each in running if spec.namespace in (None, each.key.namespace)]
        contents = Contents([GivenObjects(own)])
        return Environment(contents, destination.namespace, existing, spec.name, spec.kube_version)
