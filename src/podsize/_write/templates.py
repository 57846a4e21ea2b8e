"""Changes to objects that a controller fills in from a template, as for a ResourceSet."""

from collections.abc import Iterator

from podsize._engine.changes.layers import differences, layers_of
from podsize._model.findings.codes import Writing
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Document
from podsize._model.objects.edits import Edit
from podsize._model.objects.manifest import Manifest
from podsize._model.wording import some_of
from podsize._sources.declarations.declared import assumption
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.candidates import best_first, stack_of
from podsize._write.request import ObjectField
from podsize._write.wanted import Candidate, Outcome, WantedValue, Writer

_WAY_OUT = "Make the value an input of an entry of resources, or edit the template."
_NOT_KEPT = (
    "a template cannot hold what a policy derives, so that is not written for {}. "
    "Declare the values in the template, or let the webhook set them."
)


class TemplateWriter(Writer):
    """A value goes into the input that fills its field, or else into the template."""

    derives = False

    @staticmethod
    def takes(source: Source) -> bool:
        return source.is_templated

    def asked(self) -> Iterator[WantedValue]:
        derived: list[Manifest] = []
        for source in self.sources:
            for change in (each for each in self.request.changes_to(source) if each.is_real):
                document = change.manifest.document
                resized, wanted = layers_of(change, document.data)
                for edit in differences(document.data, resized):
                    outcome, place = Outcome(document, edit.path, edit.value), FieldRef(document)
                    yield WantedValue(source, [outcome], _places(document, edit), place, _WAY_OUT)
                if change.added or wanted != resized:
                    derived.append(change.manifest)
        if derived:
            text = _NOT_KEPT.format(some_of([str(each.key) for each in derived]))
            first = FieldRef(derived[0].document)
            self.findings.append(assumption(Writing.NOT_IN_TEMPLATE, first, text))

    def unwritable(self) -> Iterator[ObjectField]:
        changes = (each for source in self.sources for each in self.request.changes_to(source))
        for change in (each for each in changes if each.is_real):
            document = change.manifest.document
            for edit in differences(document.data, layers_of(change, document.data)[0]):
                if not _places(document, edit):
                    yield ObjectField(change.manifest.key, edit.path)


def _places(document: Document, edit: Edit) -> list[Candidate]:
    return [
        Candidate({slot.place: ABSENT if edit.value is None else slot.spelt(edit.value)})
        for slot in best_first(stack_of(document, edit.path).slots)
    ]
