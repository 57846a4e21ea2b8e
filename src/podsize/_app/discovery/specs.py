"""What the flags and the policy say of the environments. No source is read here."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._app.environment import EnvironmentSpec
from podsize._environments.finding.patterns import PatternMatch, matched
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.policy.spec import PolicySpec
from podsize._system.checkout import Checkout, is_within


def specs_of(
    flags: EnvironmentSpec,
    policy: PolicySpec | None,
    checkout: Checkout,
    exclude: Sequence[str] = (),
) -> list[EnvironmentSpec]:
    """Return the policy's environments that lie in the given paths, or else those paths alone."""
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
    """Names start at the working directory, or at the paths' own folder if they lie elsewhere."""
    real = [os.path.abspath(path) for path in paths if path != "-"]
    return "." if all(_is_within(path, ".") for path in real) else os.path.commonpath(real)
