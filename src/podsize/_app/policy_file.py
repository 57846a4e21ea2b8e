"""Finding and reading the policy file."""

import os
from collections.abc import Iterable
from glob import escape

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.objects.document import Document
from podsize._model.policy.spec import PolicySpec
from podsize._system.checkout import Checkout
from podsize._system.files import read_source
from podsize._yaml.source import Place, parse

DEFAULT_POLICY = "podsize.yaml"


def read_policy_file(path: str, checkout: Checkout | None = None) -> PolicySpec:
    """Without a `checkout`, the path is one that the user gave."""
    from podsize._policy.loading.documents import read_policy

    source = checkout.read(path) if checkout else read_source(path)
    excerpts = parse(source)
    if not excerpts:
        start = "A policy starts with apiVersion: podsize.dev/v1 and kind: Policy."
        raise PodsizeError(f"{source.name}: the file is empty. {start}")
    first, *others = excerpts
    if others:
        line = Place(others[0]).line(())
        raise PodsizeError(located(source.name, line, "a policy is one document. Merge them."))
    if first.notes:
        cause = "a policy may not repeat a key or go on after its end. Merge the two parts."
        raise PodsizeError(*(located(note.file, note.line, cause) for note in first.notes))
    policy = read_policy(Document(first.value, source.name, Place(first)))
    return _seen_from_here(policy, path)


def _seen_from_here(policy: PolicySpec, file: str) -> PolicySpec:
    """Its paths start at its own folder, and ours at the working directory.

    The file itself is the last path of an environment with a command, as it declares that source.
    """
    folder = os.path.dirname(file)

    def moved(path: str) -> str:
        if "\0" in path:
            raise PodsizeError(f"the policy's path {shown(path)} holds a NUL character. Remove it.")
        return path if "://" in path else os.path.normpath(os.path.join(folder, path))

    def all_moved(paths: str | tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(moved, [paths] if isinstance(paths, str) else paths))

    def anchored(pattern: str) -> str:
        has_slash = "/" in pattern.rstrip("/")
        return os.path.join(escape(folder), pattern) if has_slash else pattern

    environments = (
        replace(
            e,
            paths=all_moved(e.paths) + (os.path.normpath(file),) * bool(e.command),
            values=all_moved(e.values),
            existing=all_moved(e.existing),
        )
        for e in policy.environments
    )
    return replace(
        policy,
        environments=tuple(environments),
        exclude=tuple(anchored(pattern) for pattern in policy.exclude),
        repositories={address: moved(path) for address, path in policy.repositories.items()},
        charts={address: moved(path) for address, path in policy.charts.items()},
    )


def policy_near(paths: Iterable[str]) -> str | None:
    """Return a policy that belongs to these manifests, but is not in the working directory."""
    folders = [
        path if os.path.isdir(path) else os.path.dirname(path) for path in paths if path != "-"
    ]
    places = (os.path.join(folder, up, DEFAULT_POLICY) for folder in folders for up in ("", ".."))
    return next((os.path.normpath(place) for place in places if os.path.isfile(place)), None)


def find_policy(path: str | None, checkout: Checkout | None = None) -> PolicySpec | None:
    """Return the given file, else podsize.yaml in the working directory, else none."""
    if path is None and os.path.lexists(DEFAULT_POLICY):
        return read_policy_file(DEFAULT_POLICY, checkout or Checkout.around([]))
    return None if path is None else read_policy_file(path)
