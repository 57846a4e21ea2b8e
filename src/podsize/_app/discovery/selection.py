"""Choosing among environments, as `--env` does."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from glob import escape

from msgspec.structs import replace

from podsize._app.environment import Environment, EnvironmentSpec
from podsize._environments.contents import joined
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.objects.manifest import identify
from podsize._model.wording import some_of


def wanted_specs(specs: Sequence[EnvironmentSpec], globs: Sequence[str]) -> list[EnvironmentSpec]:
    """Return the specs that `--env` may select, so that no other is rendered."""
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
    """Tell whether each glob matches a name. If not, rendering may still bring that name about."""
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
    """A whole name wins. Failing that, `production` also selects `overlays/production`."""
    known, glob = set(filter(None, names)), glob.removeprefix("./").removesuffix("/")
    for patterns in ([escape(glob)], [glob], [f"*[/:]{glob}", f"{glob}:*", f"*/{glob}[/:]*"]):
        if found := {name for name in known if any(fnmatchcase(name, p) for p in patterns)}:
            return found
    return set()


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
    """Tell whether only their folders' names part them, so that their objects can be one stream."""
    whole = joined([each.contents for each in environments])
    manifests = (identify(document, environments[0].namespace) for document in whole.documents)
    keys = [manifest.key for manifest in manifests if manifest.named]
    return not whole.opened and len(set(keys)) == len(keys)


def together(environments: Sequence[Environment]) -> Environment:
    contents = joined([each.contents for each in environments])
    return replace(environments[0], contents=contents, name=None)
