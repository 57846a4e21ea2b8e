"""Gathering the needs of all environments, and meeting them together."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from podsize._model.objects.document import Document
from podsize._sources.contents import Contents
from podsize._sources.declarations.declared import BuiltSource
from podsize._sources.editing.builds import BuildWriter
from podsize._sources.editing.choosing import Chooser, Need
from podsize._sources.editing.parents import Parent
from podsize._sources.editing.readers import Reading
from podsize._sources.editing.releases import ReleaseWriter, Values, needs_of
from podsize._sources.editing.splicing import SpotValue, file_edits
from podsize._sources.helm.probing.sandboxes import ChartSandbox, ReleaseSandbox
from podsize._sources.helm.probing.search import Sandbox
from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.source import ChartSource
from podsize._sources.source import Proposal, Source, WriteRequest, collecting
from podsize._sources.system.programs import scratch_folder
from podsize._sources.system.replacing import FileEdit


class DeclaredWriter:
    """`problems` gathers what cannot be written."""

    def __init__(self, problems: list[str]) -> None:
        self._problems = problems
        self._needs: list[Need] = []
        self._builds: list[tuple[BuildWriter, Proposal]] = []

    def add(self, contents: Contents, request: WriteRequest) -> dict[Source, Proposal]:
        """Return what each source changes besides its needs. `finish` completes those."""
        proposals: dict[Source, Proposal] = {}
        with ExitStack() as stack:
            releases = _Releases(contents, request.analysis.environment, stack)
            for source in contents.sources:
                with collecting(self._problems):
                    if isinstance(source, ValuesSource):
                        writer = ReleaseWriter(source, request)
                        proposals[source] = writer.propose()
                        self._needs += writer.patched
                        if writer.values and writer.sandbox:
                            releases.ask(source, writer.values, writer.sandbox)
                    elif isinstance(source, BuiltSource):
                        proposals[source] = Proposal()
                        self._builds.append((BuildWriter(source, request), proposals[source]))
            self._needs += releases.needs()
        return proposals

    def finish(self, readings: Callable[[], Sequence[Reading]]) -> list[FileEdit]:
        needs = [*self._needs, *(need for writer, _ in self._builds for need in writer.needs)]
        chooser = Chooser(needs, readings)
        choices = {need: choice for need in needs if (choice := chooser.choice(need))}
        unmet = [need for need in self._needs if need not in choices]
        for writer, proposal in self._builds:
            if not writer.can_patch:
                unmet += (need for need in writer.needs if need not in choices)
            with collecting(self._problems):
                proposal.add(writer.propose([need for need in writer.needs if need in choices]))
        self._problems += {need.reader: chooser.refusal(need) for need in unmet}.values()
        with collecting(self._problems):
            return file_edits(SpotValue(each.slot.place, each.value) for each in choices.values())
        return []


class _Releases:
    """The values that one environment's releases ask for, passed up to the charts above them."""

    def __init__(self, contents: Contents, environment: str | None, stack: ExitStack) -> None:
        self._environment, self._stack = environment, stack
        charts = [s for s in contents.sources if isinstance(s, ChartSource | ValuesSource)]
        renderers: dict[Document, ChartSource | ValuesSource] = {
            document: source for source in charts for document in source.documents
        }
        self._parent_of = {
            source: renderers[origin.document]
            for source, origin in contents.origins.items()
            if origin.document in renderers
        }
        self._parents: dict[Source, Parent] = {}
        self._asked: dict[Source, tuple[Values, Sandbox]] = {}

    def ask(self, source: Source, values: Values, sandbox: Sandbox) -> None:
        above = self._parent_of.get(source)
        if above and isinstance(source, ValuesSource):
            parent = self._opened(above)
            if passed := parent.values_for(source.key, values, sandbox.values):
                self.ask(above, passed, parent.sandbox)
                return
        self._asked.setdefault(source, ({}, sandbox))[0].update(values)

    def needs(self) -> list[Need]:
        return [
            need
            for source, (values, sandbox) in self._asked.items()
            for need in needs_of(source, self._environment, values, sandbox)
        ]

    def _opened(self, source: ChartSource | ValuesSource) -> Parent:
        if source not in self._parents:
            if isinstance(source, ChartSource):
                scratch = self._stack.enter_context(scratch_folder(source.path))
                self._parents[source] = Parent(ChartSandbox(source.chart, scratch))
            else:
                self._parents[source] = Parent(ReleaseSandbox(source))
        return self._parents[source]
