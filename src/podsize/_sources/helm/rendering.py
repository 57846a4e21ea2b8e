"""Running `helm template`. Where the values are kept is not known here."""

import os
import re
import shutil
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from msgspec import Struct, field
from msgspec.structs import replace

from podsize._model.objects.document import Document, position_of
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.contents import unpacked
from podsize._sources.helm.listing import ChartListing
from podsize._system.cache import keeps_renders, kept_output
from podsize._system.checkout import Checkout
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    printed_documents,
    run_program,
    scratch_folder,
)
from podsize._system.run_cache import Memory
from podsize._yaml.source import Place

VALUES_TEMPLATE = "podsize-values.yaml"
VALUES_TEMPLATE_TEXT = """apiVersion: v1
kind: PodsizeValues
metadata: {name: podsize-values}
json: {{ toJson .Values | b64enc }}
"""
_OF_AN_OLD_HELM = re.compile(r"unknown flag|@sha256:")
_TEMPLATE = re.compile(r"# Source: [^/\n]*/([^\r\n]+)")


class OldHelmError(UnavailableError):
    """The Helm on PATH lacks something that podsize needs."""


class ChartFiles(Struct, frozen=True):
    path: str
    """A folder or an archive, on disk."""
    members: tuple[tuple[str, str], ...] = ()
    """The name of each file of a folder, and where that is on disk."""
    has_remote_schema: bool = False
    is_plain: bool = True
    """Whether Helm finds just those files at `path`."""
    added: tuple["ChartFiles", ...] = ()
    """The dependencies that are not in its charts/."""
    has_defaults: bool = True
    """False leaves out a folder's values.yaml."""
    shows_values: bool = False
    """True adds a template that prints the values."""

    @property
    def may_have_schema(self) -> bool:
        """Helm before 3.16 cannot be told to skip one, so it is told only if need be."""
        own = any(name.endswith((".schema.json", ".tgz")) for name, _ in self.members)
        return own or not self.members or any(each.may_have_schema for each in self.added)

    @property
    def is_whole(self) -> bool:
        return self.is_plain and self.has_defaults and not (self.added or self.shows_values)


class HelmCall(Struct, frozen=True):
    """All that Helm is told besides the values files."""

    chart: str
    """Its name in messages."""
    files: ChartFiles
    name: str
    namespace: str
    capabilities: Capabilities
    settings: tuple[str, ...] = ()
    """Whole flags, such as `--set=replicas=2`."""
    checks_schema: bool = True
    offline: bool = True
    memory: Memory = field(default_factory=Memory)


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


def render(release: HelmCall, values: Sequence[str]) -> list[Document]:
    files = release.files
    set_files = (each for each in release.settings if each.startswith("--set-file="))
    read = [*values, *(re.sub(r"\\(.)", r"\1", each.split("=", 2)[2]) for each in set_files)]

    def inputs() -> Hashable:
        told = replace(release, chart="", files=ChartFiles(""))
        return told, _content_of(files, release.memory), *map(release.memory.content_of, read)

    return release.memory.rendered(inputs, lambda: _template(release, files, values))


def _content_of(files: ChartFiles, memory: Memory) -> Hashable:
    added = (_content_of(each, memory) for each in files.added)
    own = tuple((name, memory.content_of(path)) for name, path in files.members)
    return own or memory.content_of(files.path), files.has_defaults, files.shows_values, *added


def _template(release: HelmCall, files: ChartFiles, values: Sequence[str]) -> list[Document]:
    helm, memory = helm_program(release.chart), release.memory
    skips_schema = files.has_remote_schema or (files.may_have_schema and not release.checks_schema)
    flags = [
        f"--namespace={release.namespace}",
        *release.settings,
        *["--skip-schema-validation"] * skips_schema,
        f"--api-versions={_csv(release.capabilities.served())}",
    ]
    if release.capabilities.kube_version:
        flags.append(f"--kube-version={release.capabilities.kube_version}")

    def run() -> bytes:
        command = [helm, "template", *(f"--values={_csv([each])}" for each in values), *flags]
        with assembled(files, release.chart) as path, blaming_an_old_helm(release.chart):
            command += ["--", release.name, path]
            return run_program(
                release.chart, "helm template", command, _less_collecting(), offline=release.offline
            )

    # What a pipe, a URL or --set-file gives Helm is not seen here.
    is_seen = all(map(os.path.isfile, values)) and "--set-file" not in " ".join(release.settings)
    if keeps_renders() and is_seen:
        version = memory.once(helm, lambda: run_program(helm, "helm version", [helm, "version"]))
        contents = _content_of(files, memory), *map(memory.content_of, values)
        output = kept_output((version, release.name, flags, contents), run, memory)
    else:
        output = run()
    return printed_documents(release.chart, "helm template", output)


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


def template_of(document: Document) -> str | None:
    """The file that printed a rendered object, from the chart's folder."""
    place = position_of(document)
    if not isinstance(place, Place):
        return None
    match = _TEMPLATE.search(place.excerpt.source.text, place.excerpt.start, place.excerpt.end)
    return match[1] if match else None


def in_chart(folder: str, name: str) -> str:
    return name if folder == "." else os.path.join(folder, name)
