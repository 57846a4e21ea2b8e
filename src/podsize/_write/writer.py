"""Gathering the needs of all environments, and meeting them together."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from podsize._environments.contents import Contents
from podsize._model.objects.document import Document
from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.source import ChartSource
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._system.programs import scratch_folder
from podsize._write.choosing import Chooser, Need
from podsize._write.helm.parents import Parent
from podsize._write.helm.probing import Sandbox
from podsize._write.helm.releases import ReleaseWriter, Values, needs_of
from podsize._write.helm.sandboxes import ChartSandbox, ReleaseSandbox
from podsize._write.readers import Reading
from podsize._write.request import Proposal, WriteRequest, collecting
from podsize._write.text_edits import SpotValue, file_edits


class DeclaredWriter:
    """`problems` gathers what cannot be written."""

    def __init__(self, problems: list[str]) -> None:
        self._problems = problems
        self._needs: list[Need] = []

    def add(self, contents: Contents, request: WriteRequest) -> dict[Source, Proposal]:
        """Return what each source changes besides its needs."""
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
            self._needs += releases.needs()
        return proposals

    def finish(self, readings: Callable[[], Sequence[Reading]]) -> list[FileEdit]:
        """The edits that meet the needs."""
        chooser, edits = Chooser(self._needs, readings), []
        choices = {need: choice for need in self._needs if (choice := chooser.choice(need))}
        with collecting(self._problems):
            edits = file_edits(SpotValue(c.slot.place, c.value) for c in choices.values())
        unmet = (need for need in self._needs if need not in choices)
        self._problems += {need.reader: chooser.refusal(need) for need in unmet}.values()
        return edits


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
