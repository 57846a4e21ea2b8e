"""From the flags and the policy to environments, with their sources read."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape

from msgspec.structs import replace

from podsize._app.environment import Destination, Environment, EnvironmentSpec
from podsize._environments.contents import joined
from podsize._environments.patterns import PatternMatch, matched
from podsize._environments.reading import FoundEnvironment, Search, read_environments
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.objects.manifest import identify
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.policy.spec import PolicySpec
from podsize._model.wording import some_of
from podsize._system.checkout import Checkout, is_within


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


def discover(
    specs: Sequence[EnvironmentSpec], search: Search, *, with_existing: bool = True
) -> list[Environment]:
    """Those that the policy names are taken whole, and any other is searched for environments."""
    destinations = [Destination(spec, search.checkout) for spec in specs]

    def read(spec: EnvironmentSpec, destination: Destination) -> list[FoundEnvironment]:
        own = replace(search, base=None) if spec.name else search
        return read_environments(spec.paths, destination.render_options(search.policy), own)

    environments = []
    for spec, destination, found in zip(
        specs, destinations, search.reader.overlapping(read, specs, destinations), strict=True
    ):
        arriving = (each.contents for each in found)
        existing = destination.read_existing(search.policy, *arriving) if with_existing else ()
        for each in found:
            names = dict.fromkeys(filter(None, (spec.name or each.name, each.cluster)))
            name = ":".join(names) or None
            place = each.contents, destination.namespace, existing
            environments.append(
                Environment(*place, name, spec.kube_version, each.paths, each.grouping)
            )
    return environments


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


def _matching(names: Iterable[str | None], glob: str) -> set[str]:
    """Whole names first. Failing that, `production` also selects `overlays/production`."""
    known, glob = set(filter(None, names)), glob.removeprefix("./").removesuffix("/")
    for patterns in ([escape(glob)], [glob], [f"*[/:]{glob}", f"{glob}:*", f"*/{glob}[/:]*"]):
        if found := {name for name in known if any(fnmatchcase(name, p) for p in patterns)}:
            return found
    return set()
