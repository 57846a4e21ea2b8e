"""A helmfile as the real program evaluates it, for one of its environments."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._sources.declarations.repositories import as_typed, without_credentials
from podsize._sources.helm.fetching import RemoteChart, oci_chart
from podsize._sources.helmfile.program import run_helmfile
from podsize._sources.helmfile.written import is_remote
from podsize._sources.system.programs import BuildError, UnavailableError, scratch_folder
from podsize._yaml.source import TextFile, parse

DEFAULT_ENVIRONMENT = "default"
_HEADING = re.compile(r"^---\n#  Source: (.*)\n", re.MULTILINE)
_PINNED = re.compile(r"(oci://.*/[^/:@]+)(?::([^/@]+))?(?:@(.+))?")


class State(NamedTuple):
    """One file, with its templates, bases and inherited settings worked out."""

    file: str
    environment: str
    data: Json

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def releases(self) -> list[Json]:
        """Those that are to be installed."""
        listed = self.data.get("releases") or ()
        return [each for each in listed if each.get("installed", True) and self._holds(each)]

    def _holds(self, release: Json) -> bool:
        condition = str(release.get("condition", "true"))
        value = dig(self.data, ("renderedvalues", *condition.split(".")))
        return condition.lower() == "true" or value is True

    def context_of(self, release: Json) -> str:
        environment = dig(self.data, ("environments", self.environment))
        owners = (release, environment, self.data.get("helmDefaults"))
        return next(filter(None, (dig(owner, ("kubeContext",)) for owner in owners)), "")

    def chart_of(self, entry: Json) -> str | RemoteChart:
        """That of a release, or of a dependency that it adds."""
        name, version = str(entry.get("chart", "")), str(entry.get("version", ""))
        plain_http = bool(entry.get("plainHttp") or dig(self.data, ("helmDefaults", "plainHttp")))
        if pinned := _PINNED.fullmatch(name):
            version = pinned[3] or version.rpartition("@")[2] or pinned[2] or ""
            return oci_chart(pinned[1], version, plain_http=plain_http)
        if is_remote(name):
            cause, way_out = (
                "a chart is at a git or file URL",
                "Commit a copy of it, and name that.",
            )
            raise UnavailableError(cause, way_out, without_credentials(name))
        alias, _, rest = name.partition("/")
        if alias in ("", ".", "..") or not rest or os.path.exists(self.path(name)):
            return self.path(name)
        for repository in self.data.get("repositories") or ():
            if repository.get("name") == alias and (url := repository.get("url")):
                if not repository.get("oci"):
                    return RemoteChart(url, rest, version)
                address = f"oci://{url.removeprefix('oci://').rstrip('/')}/{rest}"
                plain_http = plain_http or bool(repository.get("plainHttp"))
                return oci_chart(address, version.rpartition("@")[2], plain_http=plain_http)
        return RemoteChart(f"@{alias}", rest, version)


class Failure(NamedTuple):
    name: str
    namespace: str
    error: PodsizeError


class Evaluation:
    def __init__(self, file: str, environment: str, *, online: bool) -> None:
        self._file, self._environment, self._online = file, environment, online
        self.failures: list[Failure] = []
        try:
            self.states = self._built()
            """One for the file, and one for each helmfile below it."""
        except BuildError:
            self.states = list(self._one_by_one())

    def _one_by_one(self) -> Iterator[State]:
        """One release may be at fault, by a hook or a dependency. Listing them prepares none."""
        listed = json.loads(self._run("list", "--skip-charts", "--output=json").text or "[]") or []
        wanted = (each for each in listed if each["enabled"] and each["installed"])
        for name, namespace in dict.fromkeys((each["name"], each["namespace"]) for each in wanted):
            selector = f"--selector=name={name}" + (f",namespace={namespace}" if namespace else "")
            try:
                states = self._built(selector)
            except BuildError as error:
                self.failures.append(Failure(name, namespace, error))
                continue
            for state in states:  # A helmfile below may have selectors of its own.
                own = [r for r in state.releases() if identity_of(r) == (name, namespace)]
                yield state._replace(data=state.data | {"releases": own})

    def _built(self, *flags: str) -> list[State]:
        with scratch_folder(self._file) as stand_in:
            # Even to print a helmfile it would pull OCI charts, unless given one chart for all.
            with open(os.path.join(stand_in, "Chart.yaml"), "x", encoding="utf-8") as stream:
                stream.write("{apiVersion: v2, name: stand-in, version: 0.0.0}")
            output = self._run("build", f"--chart={stand_in}", *flags)
        _, *pieces = _HEADING.split(output.text)
        folder = os.path.dirname(self._file)
        states = [
            State(
                as_typed(os.path.join(folder, path)),
                self._environment,
                _value_in(output.name, text),
            )
            for path, text in zip(pieces[::2], pieces[1::2], strict=True)
        ]
        return sorted(states, key=lambda state: state.file)

    def _run(self, *arguments: str) -> TextFile:
        folder, name = os.path.split(self._file)
        where = f"--file=./{name}", f"--environment={self._environment}"
        command = [*arguments, *where, "--allow-no-matching-release"]
        return run_helmfile(self._file, command, folder, online=self._online)


def identity_of(release: Json) -> tuple[str, str]:
    """Its name, and its namespace or nothing."""
    return release.get("name", ""), release.get("namespace", "")


def _value_in(name: str, text: str) -> Json:
    value: Any = next((excerpt.value for excerpt in parse(TextFile(name, text))), None)
    if not isinstance(value, dict):
        raise PodsizeError(f"{name}: this is not a helmfile's state.")
    return value
