"""What a plan changes in the objects of one release, and how messages name that."""

from collections.abc import Iterator

from podsize._engine.changes.layers import Identity, differences, layers_of, rests_on_policy
from podsize._engine.changes.rendering import Change, joins_pod_group
from podsize._engine.changes.whole_cores import as_text
from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Code, Finding
from podsize._model.objects.document import Json, path_text
from podsize._model.objects.edits import apply_edits
from podsize._model.values.keys import Path
from podsize._policy.receipts import RECEIPT_PATH
from podsize._sources.helm.bare import BareRelease
from podsize._sources.helm.probing.probes import WHOLE_FIELDS, RenderedField
from podsize._sources.helm.release import ReleaseSource
from podsize._write.helm.edits import FieldEdit
from podsize._write.request import ObjectField, WriteRequest


class ReleaseChanges:
    def __init__(
        self, source: ReleaseSource, request: WriteRequest, findings: list[Finding]
    ) -> None:
        """It adds its warnings to `findings`."""
        self.label, self.declared, self.release = source.label, source.declared, source.release
        self.by_identity = dict(zip(source.declared, request.changes_to(source), strict=True))
        planned = {id(each.workload.manifest): each for each in request.analysis.workloads}
        self.workloads = {
            identity: planned[id(change.manifest)]
            for identity, change in self.by_identity.items()
            if id(change.manifest) in planned
        }
        self.missed: list[ObjectField] = []
        """These changed fields stay as they are, as no value reaches them."""
        self._findings = findings

    @property
    def rests_on_policy(self) -> bool:
        return rests_on_policy(self.by_identity.values())

    def field_edits(self) -> Iterator[FieldEdit]:
        for identity, change in self.by_identity.items():
            declared = self.declared[identity]
            resized, wanted = layers_of(change, declared)
            derived = differences(resized, wanted) if identity in self.workloads else ()
            for is_derived, edits in ((False, differences(declared, resized)), (True, derived)):
                for edit in map(as_text, edits):
                    if edit.path != RECEIPT_PATH and not joins_pod_group(edit):
                        field = RenderedField(identity, _holder(edit.path))
                        yield FieldEdit(field, edit, is_derived, change)
            self._warn_of_generated(change)

    def _warn_of_generated(self, change: Change) -> None:
        is_outdated = change.declared is None and change.is_real
        if change.added or is_outdated:
            self.missed.append(ObjectField(change.manifest.key, ()))
        for new in change.added:
            text = f"its {new['kind']} is not written, because values cannot add an object."
            self.warn(Writing.NOT_IN_CHART, change, f"{text} {self.advice('add a template')}")
        if is_outdated:
            text = "it is out of date, and only its template can change it."
            self.warn(Writing.NOT_IN_CHART, change, f"{text} {self.advice('edit that')}")

    def expected(self, identity: Identity, wants: list[FieldEdit]) -> Json:
        """Return an object as it should be rendered once `wants` are written."""
        edits = (each.edit for each in wants if each.field.identity == identity)
        return apply_edits(self.declared[identity], edits)

    def container_at(self, field: RenderedField) -> tuple[str, str, str] | None:
        planned = self.workloads.get(field.identity)
        for pod_set in planned.workload.pod_sets if planned else ():
            for container in pod_set.pod.containers:
                if container.resources_path == field.path[:-2]:
                    return field.identity.key.name, pod_set.name, container.name
        return None

    def describe(self, *fields: RenderedField) -> str:
        if names := self.container_at(fields[0]):
            sizes = " and ".join(path_text(field.path[-2:]) for field in fields)
            return f"{sizes} of container {names[2]}"
        return path_text(fields[0].path)

    def advice(self, fix: str) -> str:
        """Word a fix. Only a bare chart can take podsize as a post-renderer."""
        if isinstance(self.release, BareRelease):
            return f"Use podsize as a post-renderer, or {fix}."
        return f"{fix[0].upper()}{fix[1:]}."

    def named(self, field: RenderedField) -> str:
        return f"{self.describe(field)} in {field.identity.key}"

    def warn(self, code: Code, change: Change, text: str, cause: str = "") -> None:
        key, file = change.manifest.key, change.manifest.document.file
        finding = Finding(code.slug, code.severity, text, file, None, key, cause=cause)
        if finding not in self._findings:
            self._findings.append(finding)


def _holder(path: Path) -> Path:
    """Return the field around `path` that a chart takes from one value, such as nodeSelector."""
    depth = next((i for i, step in enumerate(path, 1) if step in WHOLE_FIELDS), len(path))
    return path[:depth]
