"""From the flags and the policy to environments, with their sources read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podsize._app.environment import Destination, Environment, EnvironmentSpec
from podsize._environments.contents import joined
from podsize._environments.finding.patterns import PatternMatch, matched
from podsize._environments.reading import Search, read_environments
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import identify
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.policy.spec import PolicySpec
from podsize._model.wording import some_of
from podsize._sources.source import StandIn
from podsize._system.checkout import Checkout, is_within

if TYPE_CHECKING:
    from podsize._environments.sparing import SparingReader


def specs_of(
    flags: EnvironmentSpec,
    policy: PolicySpec | None,
    checkout: Checkout,
    exclude: Sequence[str] = (),
) -> list[EnvironmentSpec]:
    """The policy's environments that lie in the given paths, or else those paths as they are."""
    named = matched(policy.environments, checkout, (*exclude, *policy.exclude)) if policy else []
    if flags.paths:
        named = [each for each in named if any(_holds(p, each.named) for p in flags.paths)]
    extra = tuple(p for p in flags.paths if not any(_holds(p, each.named) for each in named))
    return [_with_flags(each, replace(flags, paths=extra)) for each in named] or [flags]


def _holds(path: str, environment: NamedEnvironment) -> bool:
    return path != "-" and any(_is_within(own, path) for own in environment.paths)


def _is_within(path: str, folder: str) -> bool:
    return is_within(os.path.realpath(path), os.path.realpath(folder))


def _with_flags(match: PatternMatch, flags: EnvironmentSpec) -> EnvironmentSpec:
    named, cluster = match.named, flags.cluster
    return replace(
        flags,
        name=named.name,
        paths=(*named.paths, *flags.paths),
        namespace=flags.namespace or named.namespace,
        values=(*_listed(named.values), *flags.values),
        chart_values=match.chart_values,
        command=(named.paths[-1], named.command) if named.command and named.paths else None,
        settings=(*_settings(named), *flags.settings),
        release=flags.release or named.release,
        existing=() if cluster else flags.existing or _listed(named.existing),
        cluster=cluster and replace(cluster, context=cluster.context or named.context),
        kube_version=flags.kube_version or named.kube_version,
        api_versions=(*named.api_versions, *flags.api_versions),
        variables=tuple(named.variables.items()),
    )


def _listed(paths: str | tuple[str, ...]) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


def _settings(named: NamedEnvironment) -> Iterator[str]:
    if not isinstance(named.set, dict):
        yield from named.set
        return
    for key, value in named.set.items():
        text = (
            "null" if value is None else str(value).lower() if type(value) is bool else str(value)
        )
        yield f"{key}=" + text.replace("\\", "\\\\").replace(",", "\\,")


def checkout_for(flags: EnvironmentSpec, policy_file: str | None = None) -> Checkout:
    """What the user names is allowed, and so are the repositories of the paths and the policy."""
    named = (*flags.values, *flags.existing, *flags.allowed, *filter(None, [policy_file]))
    beside = [os.path.dirname(policy_file) or "."] if policy_file else []
    return Checkout.around([*flags.paths, *beside], [path for path in named if path != "-"])


def with_clones(checkout: Checkout, policy: PolicySpec | None) -> Checkout:
    """A folder under the policy's `repositories` is allowed if it is a clone of its URL."""
    if not (policy and policy.repositories):
        return checkout
    from podsize._sources.declarations.repositories import is_clone

    outside = (
        (url, folder) for url, folder in policy.repositories.items() if not checkout.holds(folder)
    )
    return checkout.allowing(*(folder for url, folder in outside if is_clone(folder, url)))


def base_of(paths: Sequence[str]) -> str:
    """Where names start: the working directory, or the paths' own folder if they lie elsewhere."""
    real = [os.path.abspath(path) for path in paths if path != "-"]
    return "." if all(_is_within(path, ".") for path in real) else os.path.commonpath(real)


class Discovery:
    """The environments of some specs. A named spec is taken whole, and any other is searched."""

    def __init__(
        self, specs: Sequence[EnvironmentSpec], search: Search, sparing: SparingReader | None = None
    ) -> None:
        """With `sparing`, they hold stand-ins until `render` is given those."""
        self.specs, self.search, self._sparing = specs, search, sparing
        self._destinations = [Destination(spec, search.checkout) for spec in specs]
        self.knows_cluster = any(spec.knows_cluster for spec in specs)
        self._read()

    def render(self, stand_ins: Iterable[StandIn]) -> bool:
        """Return whether the environments had any of them. They are then found anew."""
        with self.search.reader.session():
            if is_new := bool(self._sparing and self._sparing.render(stand_ins)):
                self._read()
        return is_new

    def render_selected(self, globs: Sequence[str]) -> None:
        while self.render(
            s for each in may_select(self.environments, globs) for s in each.rests_on
        ):
            pass

    def with_existing(self, environments: Sequence[Environment] = ()) -> list[Environment]:
        """Return its environments, or these versions of them, with what runs in their clusters."""
        running: list[Sequence[Document]] = []
        for destination, own in zip(self._destinations, self._by_spec, strict=True):
            arriving = (each.contents for each in own)
            running += [destination.read_existing(self.search.policy, *arriving)] * len(own)
        pairs = zip(environments or self.environments, running, strict=True)
        return [replace(each, existing=existing) for each, existing in pairs]

    def _read(self) -> None:
        reader, sparing = self.search.reader, self._sparing
        self._by_spec = list(reader.overlapping(self._found, self.specs, self._destinations))
        self.environments = [each for own in self._by_spec for each in own]
        starts = dict.fromkeys(each.contents.starts for each in self.environments)
        if sparing:
            self.render([source for each in starts for source in sparing.may_hold_missed(each)])

    def _found(self, spec: EnvironmentSpec, destination: Destination) -> list[Environment]:
        search = replace(self.search, reader=self._sparing or self.search.reader)
        search = replace(search, base=None) if spec.name else search
        return [
            Environment(
                each.contents,
                destination.namespace,
                name=":".join(dict.fromkeys(filter(None, (spec.name or each.name, each.cluster))))
                or None,
                kube_version=spec.kube_version,
                paths=each.paths,
                grouping=each.grouping,
                rests_on=each.rests_on,
            )
            for each in read_environments(
                spec.paths, destination.render_options(search.policy), search
            )
        ]


def discover(specs: Sequence[EnvironmentSpec], search: Search) -> list[Environment]:
    """Return every environment, with all its sources read."""
    return Discovery(specs, search).with_existing()


def sparing_reader(search: Search) -> SparingReader:
    from podsize._environments.sparing import SparingReader

    return SparingReader(search.reader, search.memory, search.checkout)


def require_own_clusters(
    names: Sequence[str | None], flags: EnvironmentSpec, specs: Sequence[EnvironmentSpec]
) -> None:
    """Several environments share the flags' cluster only if `--env` says so."""
    contexts = [spec.cluster.context for spec in specs if spec.cluster and spec.name in names]
    is_told = not (flags.cluster and flags.cluster.context) and all(contexts)
    if len(names) < 2 or not flags.knows_cluster or (is_told and len(contexts) == len(names)):
        return
    flag, key = ("--cluster", "a context") if flags.cluster else ("--existing", "its own existing")
    raise PodsizeError(
        f"{flag} names one cluster, but there are several environments: "
        f"{some_of(map(str, names), most=6)}. Choose the cluster's own with --env "
        f"(--env '*' for all), or give each {key} in the policy."
    )


def share_nothing(environments: Sequence[Environment]) -> bool:
    """Whether only their folders' names part them, so that their objects can be one stream."""
    whole = joined([each.contents for each in environments])
    manifests = (identify(document, environments[0].namespace) for document in whole.documents)
    keys = [manifest.key for manifest in manifests if manifest.named]
    return not whole.opened and len(set(keys)) == len(keys)


def together(environments: Sequence[Environment]) -> Environment:
    contents = joined([each.contents for each in environments])
    return replace(environments[0], contents=contents, name=None)


def wanted_specs(specs: Sequence[EnvironmentSpec], globs: Sequence[str]) -> list[EnvironmentSpec]:
    """Those that `--env` may select, so that no other is rendered."""
    names = [spec.name for spec in specs]
    starts = [(glob, glob.partition(":")[0]) for glob in globs]
    matches = [_matching(names, glob) or _matching(names, start) for glob, start in starts]
    wanted = set().union(*matches)
    return [spec for spec in specs if spec.name in wanted] if globs and all(matches) else [*specs]


def selected(names: Sequence[str | None], globs: Sequence[str]) -> set[str | None]:
    """Raise for a glob that matches none."""
    for glob in globs:
        if not _matching(names, glob):
            known = list(filter(None, names))
            hint = did_you_mean(glob, known) if known else " The input has only one, unnamed."
            raise PodsizeError(f"--env {glob}: no environment has this name.{hint}")
    return {name for glob in globs for name in _matching(names, glob)} if globs else set(names)


def knows_all(environments: Sequence[Environment], globs: Sequence[str]) -> bool:
    """Whether each glob matches a name. If not, rendering may still bring that name about."""
    return all(_matching((each.name for each in environments), glob) for glob in globs)


def may_select(environments: Sequence[Environment], globs: Sequence[str]) -> list[Environment]:
    """Return those that the globs select, or may select once their stand-ins are rendered.

    Rendering can part an environment, and the parts are then named after their folders.
    """
    if not (globs and knows_all(environments, globs)):
        return list(environments)
    names = selected([each.name for each in environments], globs)
    ends = [["*", *filter(lambda s: s.strip("*"), re.split("[/:]", glob))][-1] for glob in globs]

    def has_folder(environment: Environment) -> bool:
        steps = {step for path in environment.paths for step in path.split(os.sep)}
        return any(fnmatchcase(step, end) for step in steps for end in ends)

    return [each for each in environments if each.name in names or has_folder(each)]


def _matching(names: Iterable[str | None], glob: str) -> set[str]:
    """Whole names first. Failing that, `production` also selects `overlays/production`."""
    known, glob = set(filter(None, names)), glob.removeprefix("./").removesuffix("/")
    for patterns in ([escape(glob)], [glob], [f"*[/:]{glob}", f"{glob}:*", f"*/{glob}[/:]*"]):
        if found := {name for name in known if any(fnmatchcase(name, p) for p in patterns)}:
            return found
    return set()
