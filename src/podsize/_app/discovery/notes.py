"""What a user should know about the environments that were found."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from podsize._app.environment import Environment, EnvironmentSpec
from podsize._environments.finding.patterns import gathered
from podsize._model.wording import some_of

_MOST_PATTERNS = 8


def notes_on(
    environments: Sequence[Environment], spec: EnvironmentSpec, *, with_asides: bool
) -> Iterator[str]:
    """Asides tell how the input was divided, and need no action."""
    if spec.name:
        return
    if hint := values_hint(environments, spec):
        yield hint
    if not with_asides:
        return
    if left_out := environments[0].grouping.left_out:
        names = some_of(sorted(left_out, key=len), most=3)
        yield f"left out as examples, tests or bases: {names}. To plan one, give it as a PATH."
    alone = list(dict.fromkeys(path for each in environments for path in each.grouping.joinable))
    if len({each.grouping.joinable for each in environments} - {()}) > 1:
        import json

        patterns = _by_folder(alone, {path for each in environments for path in each.paths})
        patterns = gathered(patterns) if len(patterns) > _MOST_PATTERNS else patterns
        paths = json.dumps(patterns[:_MOST_PATTERNS])
        paths = f"{paths[:-1]}, ...]" if len(patterns) > _MOST_PATTERNS else paths
        yield (
            f"nothing says that {some_of(alone, most=2)} go together, so each is planned alone. "
            f"If they do, put this in the policy that podsize init writes: "
            f"environments: [{{name: main, paths: {paths}}}]"
        )


def _by_folder(paths: Sequence[str], every: Collection[str]) -> list[str]:
    """A pattern stands for the paths right below a folder, if they are most of what it holds."""
    own, whole = (Counter(map(os.path.dirname, each)) for each in (paths, every))
    full = {folder for folder, n in own.items() if folder and n > max(2, whole[folder] * 0.75)}
    short = (f"{folder}/*" if (folder := os.path.dirname(p)) in full else p for p in paths)
    return list(dict.fromkeys(short))


def values_hint(environments: Sequence[Environment], spec: EnvironmentSpec) -> str | None:
    """Return a hint if a chart has environments, and was named without values."""
    if spec.name or spec.values:
        return None
    starts = (source for each in environments for source in each.contents.starts.sources)
    spare = {
        s.path: files for s in starts if s.path in spec.paths and (files := s.ref.spare_files())
    }
    if not spare:
        return None
    files = next(iter(spare.values()))
    file = next((name for name in files if "prod" in name), files[-1])
    return (
        f"only default values were used for {some_of(spare, most=2)}. Add --values {file}, "
        "or --env '*' for each of its environments."
    )
