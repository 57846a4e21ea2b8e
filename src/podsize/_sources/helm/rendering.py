"""Running `helm template`. Where the values are kept is not known here."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import replace

from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.charts.contents import texts_in, unpacked
from podsize._sources.helm.charts.listing import ChartListing
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._system.files import read_bytes
from podsize._system.printed import Printed, RenderJob, digest_of_files, printed_objects
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    printed_documents,
    run_program,
    scratch_folder,
)

if TYPE_CHECKING:
    from podsize._system.caches.rendering import Renders

VALUES_TEMPLATE = "podsize-values.yaml"
VALUES_TEMPLATE_TEXT = """apiVersion: v1
kind: PodsizeValues
metadata: {name: podsize-values}
json: {{ toJson .Values | b64enc }}
"""
_TITLE = "helm template"
_OF_AN_OLD_HELM = re.compile(r"unknown flag|@sha256:")
_IN_A_TEMPLATE = re.compile(r'(execution|parse) error (at|on) |executing "')
"""Such an error follows from the inputs alone, unlike a full disk, and it names no path."""
_VARIES = re.compile(rb"\{\{[^}]*\b(rand[A-Z]|now\b)")
"""With a random value or the time, the same inputs may fail once and then render."""
_RENDERED = ("templates/", "charts/", "values.yaml")


class OldHelmError(UnavailableError):
    """The Helm on PATH lacks something that podsize needs."""


class ChartFiles(Struct, frozen=True):
    path: str
    """This is a folder or an archive on disk."""
    members: tuple[tuple[str, str], ...] = ()
    """Each file of a folder has its name and its path on disk here. An archive has none."""
    has_remote_schema: bool = False
    is_plain: bool = True
    """Whether Helm finds just those files at `path`."""
    added: tuple["ChartFiles", ...] = ()
    """These are the dependencies that its charts/ lacks."""
    has_defaults: bool = True
    """If it is False, a folder's values.yaml is left out."""
    shows_values: bool = False
    """If it is True, the chart gains a template that prints the values."""
    idle: frozenset[str] = frozenset()
    """These members do not go into the render."""

    @property
    def may_have_schema(self) -> bool:
        """Helm before 3.16 has no flag to skip a schema, so the flag is given only if need be."""
        own = any(name.endswith((".schema.json", ".tgz")) for name, _ in self.members)
        return own or not self.members or any(each.may_have_schema for each in self.added)

    def archives(self) -> Iterator[str]:
        """Yield the chart and its added dependencies, if they are archives."""
        if not self.members:
            yield self.path
        for each in self.added:
            yield from each.archives()

    def templates(self) -> Iterator[bytes]:
        """A dependency's templates count too, as the chart may call them with its own files."""
        own = [(name, path) for name, path in self.members if name.startswith(_RENDERED)]
        for name, path in own if self.members else [(".tgz", self.path)]:
            yield from texts_in(name, read_bytes(path))
        for each in self.added:
            yield from each.templates()

    @property
    def is_whole(self) -> bool:
        return self.is_plain and self.has_defaults and not (self.added or self.shows_values)


class GivenValues(Protocol):
    """Helm gets such values with `--values`."""

    def content(self, options: RenderOptions) -> object:
        """Return something that is equal for equal values, or None for a pipe or a URL."""

    def saved(self, spare: str, options: RenderOptions) -> str:
        """Return the path of their file. They may be written to `spare`."""


class HelmCall(Struct, frozen=True, kw_only=True):
    """This is all that Helm is told."""

    chart: str
    """This is the chart's name in messages."""
    files: ChartFiles
    name: str
    namespace: str
    capabilities: Capabilities
    values: Sequence[GivenValues]
    settings: Sequence[str]
    """These are whole flags, such as `--set=replicas=2`."""
    checks_schema: bool
    holds_secrets: bool
    is_whole: bool
    """Whether the objects go on to Kustomize, which may need any field."""
    options: RenderOptions


def helm_program(subject: str) -> str:
    if helm := shutil.which("helm"):
        return helm
    raise UnavailableError("helm is not on PATH", "Install it.", subject, failure="tools")


@contextmanager
def blaming_an_old_helm(subject: str) -> Iterator[None]:
    """Helm's own message would name a flag that the user never gave."""
    try:
        yield
    except BuildError as error:
        if _OF_AN_OLD_HELM.search(str(error)):
            said = run_program(subject, "helm version", [helm_program(subject), "version"])
            found = re.search(r"v((\d+)\.(\d+)\.\d+)", said.decode(errors="replace"))
            if found and (int(found[2]), int(found[3])) < (3, 17):
                cause, way_out = f"Helm {found[1]} is too old", "Install Helm 3.17 or later."
                raise OldHelmError(cause, way_out, subject, failure="tools") from None
        raise


def render(call: HelmCall) -> list[Printed]:
    helm, files, options = helm_program(call.chart), call.files, call.options
    skips_schema = files.has_remote_schema or (files.may_have_schema and not call.checks_schema)
    flags = [
        f"--namespace={call.namespace}",
        *call.settings,
        *["--skip-schema-validation"] * skips_schema,
        f"--api-versions={_csv(call.capabilities.served())}",
    ]
    if call.capabilities.kube_version:
        flags.append(f"--kube-version={call.capabilities.kube_version}")
    set_files = [
        re.sub(r"\\(.)", r"\1", each.split("=", 2)[2])
        for each in call.settings
        if each.startswith("--set-file=")
    ]
    renders = options.memory.renders()

    def given() -> list[object]:
        return [
            *(each.content(options) for each in call.values),
            *map(renders.digest_of, set_files),
        ]

    def output() -> bytes:
        with scratch_folder(call.chart) as scratch, assembled(files, call.chart) as path:
            spares = (f"{scratch}/values-{number}.yaml" for number in count(1))
            saved = [each.saved(next(spares), options) for each in call.values]
            command = [helm, "template", *(f"--values={_csv([each])}" for each in saved), *flags]
            command += ["--", call.name, path]
            with blaming_an_old_helm(call.chart):
                return run_program(
                    call.chart, _TITLE, command, _less_collecting(), offline=not options.fetch
                )

    def run() -> list[Printed]:
        try:
            return printed_objects(printed_documents(call.chart, _TITLE, output()))
        except BuildError as error:
            if not _IN_A_TEMPLATE.search(str(error)) or any(map(_VARIES.search, files.templates())):
                raise
            # The same chart may lie in another folder next time.
            return [Printed({}, error=(error.args[0].removeprefix(call.chart), *error.args[1:]))]

    # What a pipe or a URL holds is not seen here, so that goes by its name, and for one run.
    unseen = [each for each in call.values if each.content(options) is None]
    job = RenderJob(
        inputs=lambda: (call.name, flags, _content_of(files, renders), given(), unseen),
        run=run,
        version=lambda: (helm, "version"),
        may_be_kept=not (call.holds_secrets or None in given()),
        # Values may hold a Secret's data in any form, so they are kept only if there is no Secret.
        is_whole=call.is_whole or files.shows_values,
    )
    printed = options.memory.rendered(job)
    if lines := printed and printed[0].error:
        raise BuildError(call.chart + lines[0], *lines[1:])
    return printed


def _content_of(files: ChartFiles, renders: "Renders") -> str:
    members = files.members or [("", files.path)]
    own = [(name, renders.digest_of(path)) for name, path in members if name not in files.idle]
    added = (_content_of(each, renders) for each in files.added)
    return digest_of_files((own, files.has_defaults, files.shows_values, *added))


def _less_collecting() -> dict[str, str]:
    """Helm spends a quarter of a short run collecting garbage. This costs about 30 MB."""
    return {"GOGC": os.environ.get("GOGC", "400")}


def _csv(texts: Sequence[str]) -> str:
    """Helm reads a flag that takes a list as a line of CSV."""
    return ",".join('"' + text.replace('"', '""') + '"' for text in texts)


@contextmanager
def assembled(files: ChartFiles, subject: str) -> Iterator[str]:
    if files.is_whole:
        yield files.path
        return
    with scratch_folder(subject) as scratch, ExitStack() as stack:
        if not files.members:
            folder = stack.enter_context(unpacked(files.path))
            members = ChartListing(folder, Checkout([folder])).files
            files = replace(files, members=tuple(members.items()))
        _assemble(files, f"{scratch}/chart")
        yield f"{scratch}/chart"


def _assemble(files: ChartFiles, target: str) -> None:
    """Put the chart and its dependencies together from links."""
    if files.is_whole:
        os.symlink(files.path, target if files.members else f"{target}.tgz")
        return
    for folder in {"charts", "templates", *(os.path.dirname(name) for name, _ in files.members)}:
        os.makedirs(f"{target}/{folder}", exist_ok=True)
    if files.shows_values:
        with open(f"{target}/templates/{VALUES_TEMPLATE}", "x", encoding="utf-8") as stream:
            stream.write(VALUES_TEMPLATE_TEXT)
    for name, path in files.members:
        if files.has_defaults or name != "values.yaml":
            os.symlink(path, f"{target}/{name}")
    for index, dependency in enumerate(files.added):
        _assemble(dependency, f"{target}/charts/dependency-{index}")


def in_chart(folder: str, name: str) -> str:
    return name if folder == "." else os.path.join(folder, name)
