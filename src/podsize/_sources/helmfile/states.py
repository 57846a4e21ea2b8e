"""A helmfile as the real program evaluates it, for one of its environments."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._sources.declarations.repositories import as_typed, without_credentials
from podsize._sources.helm.downloads.fetching import RemoteChart, oci_chart
from podsize._sources.helmfile.commands import Permissions
from podsize._sources.helmfile.hooks import Unhooked, without_hooks
from podsize._sources.helmfile.program import path_prefix, run_helmfile
from podsize._sources.helmfile.written import is_remote
from podsize._system.checkout import Checkout
from podsize._system.programs import BuildError, UnavailableError, scratch_folder
from podsize._yaml.source import TextFile, first_value

DEFAULT_ENVIRONMENT = "default"
_HEADING = re.compile(r"^---\n#  Source: (.*)\n", re.MULTILINE)
_GLOBAL_HOOK = ": hook["  # helmfile puts the failures of releases in brackets.
_LIST = ("list", "--skip-charts", "--output=json")
_PINNED = re.compile(r"(oci://.*/[^/:@]+)(?::([^/@]+))?(?:@(.+))?")


class State(NamedTuple):
    """One file, with its templates, bases and inherited settings worked out."""

    file: str
    environment: str
    data: Json
    checkout: Checkout
    skips_hooks: bool = False
    """Whether hooks were taken out of the helmfile that it belongs to."""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def releases(self) -> list[Json]:
        """List the releases that helmfile would install."""
        listed = self.data.get("releases") or ()
        return list(filter(self._is_installed, listed))

    def _is_installed(self, release: Json) -> bool:
        condition = str(release.get("condition", "true"))
        value = dig(self.data, ("renderedvalues", *condition.split(".")))
        is_enabled = condition.lower() == "true" or value is True
        return is_enabled and bool(release.get("installed", True))

    def _has(self, name: str) -> bool:
        return self.checkout.is_folder(self.path(name)) or self.checkout.is_file(self.path(name))

    def context_of(self, release: Json) -> str:
        environment = dig(self.data, ("environments", self.environment))
        owners = (release, environment, self.data.get("helmDefaults"))
        return next(filter(None, (dig(owner, ("kubeContext",)) for owner in owners)), "")

    def chart_of(self, entry: Json) -> str | RemoteChart:
        """Find the chart of a release, or of a dependency that a release adds."""
        name, version = str(entry.get("chart", "")), str(entry.get("version", ""))
        plain_http = bool(entry.get("plainHttp") or dig(self.data, ("helmDefaults", "plainHttp")))
        if pinned := _PINNED.fullmatch(name):
            version = pinned[3] or version.rpartition("@")[2] or pinned[2] or ""
            return oci_chart(pinned[1], version, plain_http=plain_http)
        if is_remote(name):
            cause = "a chart is at a git or file URL"
            way_out = "Commit a copy of it, and name that."
            raise UnavailableError(cause, way_out, without_credentials(name))
        alias, _, rest = name.partition("/")
        if alias in ("", ".", "..") or not rest or self._has(name):
            return self.path(name)
        for repository in self.data.get("repositories") or ():
            if repository.get("name") == alias and (url := repository.get("url")):
                if not repository.get("oci"):
                    return RemoteChart(url, rest, version)
                address = f"oci://{url.removeprefix('oci://').rstrip('/')}/{rest}"
                plain_http = plain_http or bool(repository.get("plainHttp"))
                return oci_chart(address, version.rpartition("@")[2], plain_http=plain_http)
        return RemoteChart(f"@{alias}", rest, version)


class FailedRelease(NamedTuple):
    name: str
    namespace: str
    error: PodsizeError


class Evaluation:
    """Running `helmfile build` gives `states`. The releases that it fails on are `failures`."""

    def __init__(
        self, file: str, environment: str, allowed: Permissions, inputs: Sequence[str]
    ) -> None:
        """`inputs` are the files that the helmfile's text names."""
        self._file, self._environment, self._allowed = file, environment, allowed
        self.failures: list[FailedRelease] = []
        with ExitStack() as stack:
            self._prefix = stack.enter_context(path_prefix(allowed.checkout, file, inputs))
            folder, name = os.path.split(file)
            moved = f"{self._prefix}{allowed.checkout.real(folder or '.')}/{name}"
            self._on_disk = moved if self._prefix else file
            self._tree = Unhooked(self._on_disk)
            if not allowed.commands:
                self._tree = stack.enter_context(without_hooks(self._on_disk, self._log_of))
            try:
                self.states = self._built()
                """One for the file, and one for each helmfile below it."""
            except BuildError as error:
                self.states = list(self._after_failure(error, stack))

    def _after_failure(self, error: BuildError, stack: ExitStack) -> Iterator[State]:
        """Global hooks have had their turn, and are not run again for each release."""
        if _GLOBAL_HOOK in error.args[-1]:
            self.failures = [FailedRelease(*each, error) for each in self._listed()]
            return
        if self._allowed.commands:
            with suppress(UnavailableError):
                unhooked = without_hooks(self._on_disk, self._log_of, keep_releases=True)
                self._tree = stack.enter_context(unhooked)
        yield from self._one_by_one()

    def _listed(self) -> list[tuple[str, str]]:
        """Listing the releases prepares none, and runs no hook."""
        listed = json.loads(self._run(self._tree.file, *_LIST).text or "[]") or []
        wanted = (each for each in listed if each["enabled"] and each["installed"])
        return list(dict.fromkeys((each["name"], each["namespace"]) for each in wanted))

    def _log_of(self, file: str) -> str:
        try:
            return self._run(file, *_LIST, "--debug").text
        except BuildError:  # The log may hold secrets, so the message comes from a quiet run.
            self._run(file, *_LIST)
            raise BuildError(f"{self._file}: helmfile list failed.") from None

    def _one_by_one(self) -> Iterator[State]:
        """One release may be at fault, by a hook or a dependency."""
        for name, namespace in self._listed():
            selector = f"--selector=name={name}" + (f",namespace={namespace}" if namespace else "")
            try:
                states = self._built(selector)
            except BuildError as error:
                self.failures.append(FailedRelease(name, namespace, error))
                continue
            for state in states:  # A helmfile below may have selectors of its own.
                own = [r for r in state.releases() if identity_of(r) == (name, namespace)]
                yield state._replace(data=state.data | {"releases": own})

    def _built(self, *flags: str) -> list[State]:
        with scratch_folder(self._file) as stand_in:
            # Even to print a helmfile it would pull OCI charts, unless given one chart for all.
            with open(os.path.join(stand_in, "Chart.yaml"), "x", encoding="utf-8") as stream:
                stream.write("{apiVersion: v2, name: stand-in, version: 0.0.0}")
            output = self._run(self._tree.file, "build", f"--chart={stand_in}", *flags)
        _, *pieces = _HEADING.split(
            output.text.replace(self._tree.prefix, "").replace(self._prefix, "")
        )
        folder, checkout = os.path.dirname(self._file), self._allowed.checkout
        states = [
            State(
                as_typed(_source_file(os.path.join(folder, path), checkout)),
                self._environment,
                _value_in(output.name, text),
                checkout,
                self._tree.has_lost_hooks and not self._allowed.commands,
            )
            for path, text in zip(pieces[::2], pieces[1::2], strict=True)
        ]
        return sorted(states, key=lambda state: state.file)

    def _run(self, file: str, *arguments: str) -> TextFile:
        folder, name = os.path.split(file)
        where = f"--file=./{name}", f"--environment={self._environment}"
        command = [*arguments, *where, "--allow-no-matching-release"]
        return run_helmfile(self._file, command, folder, self._allowed)


def identity_of(release: Json) -> tuple[str, str]:
    """Give its name and its namespace, which may be empty."""
    return release.get("name", ""), release.get("namespace", "")


def _source_file(path: str, checkout: Checkout) -> str:
    """For the files of a folder, helmfile prints its working directory before their whole path."""
    tails = (path[found.start() :] for found in re.finditer("/", path))
    return next(filter(checkout.is_file, filter(checkout.holds, (path, *tails))), path)


def _value_in(name: str, text: str) -> Json:
    value = first_value(TextFile(name, text))
    if not isinstance(value, dict):
        raise PodsizeError(f"{name}: this is not a helmfile's state.")
    return value
