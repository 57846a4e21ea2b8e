"""The input as it should be: edited, with generated objects added, updated or removed."""

from msgspec import Struct

from podsize._model.errors import PodsizeError, located
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.manifest import HELM_HOOK, Manifest
from podsize._model.results.analysis import Analysis, Holder, PlannedWorkload
from podsize._policy.receipts import rewrite

_LONGEST_ANNOTATION_NAME = 63


class Change(Struct, frozen=True):
    """What becomes of one object of the input."""

    manifest: Manifest
    data: Json | None
    """The object's new content, or None if it is removed."""
    added: tuple[Json, ...] = ()
    """New objects that go after it."""
    declared: Json | None = None
    """The object without what podsize wrote earlier; None if podsize wrote all of it."""
    edits: tuple[Edit, ...] = ()

    @property
    def is_real(self) -> bool:
        return bool(self.added) or self.data != self.manifest.document.data


def changes_of(analysis: Analysis) -> list[Change]:
    """Return one entry for each object, in the input's order."""
    outcomes = {id(m): Change(m, m.data, (), m.data) for m in analysis.manifests}
    for planned in analysis.workloads:
        manifest, added = planned.workload.manifest, list(planned.generated)
        for earlier in planned.superseded:
            if id(earlier) in outcomes:
                successor = next((new for new in added if _same_object(new, earlier)), None)
                data = successor and _updated(earlier.data, successor)
                outcomes[id(earlier)] = Change(earlier, data)
                added = [new for new in added if new is not successor]
        edits = tuple(edit for edit in planned.edits if edit.key is None)
        data = _rewritten(manifest, planned, edits)
        outcomes[id(manifest)] = Change(manifest, data, tuple(added), planned.base, edits)
        for holder in planned.holders:
            edits = tuple(edit for edit in planned.edits if edit.key == holder.manifest.key)
            data = _rewritten(holder.manifest, holder, edits)
            outcomes[id(holder.manifest)] = Change(holder.manifest, data, (), holder.base, edits)
    return list(outcomes.values())


def is_helm_test(data: Json) -> bool:
    """Whether only `helm test` creates an object."""
    events = dig(data, HELM_HOOK)
    return isinstance(events, str) and all(e.strip().startswith("test") for e in events.split(","))


def joins_pod_group(edit: Edit) -> bool:
    """An edit that joins a PodGroup leaves pods pending unless that group is written too."""
    return str(edit.path[-1]).startswith(("schedulerName", "scheduling.", "volcano.sh/"))


def _rewritten(
    manifest: Manifest, planned: PlannedWorkload | Holder, edits: tuple[Edit, ...]
) -> Json:
    if planned.base is manifest.data and not edits:
        return manifest.data
    for key in (str(edit.path[-1]) for edit in edits if edit.path[-2:-1] == ("annotations",)):
        if len(key.rpartition("/")[2]) > _LONGEST_ANNOTATION_NAME:
            cause = f"{key} is too long for an annotation. Give the flag for the whole workload."
            raise PodsizeError(located(manifest.document.file, manifest.document.line, cause))
    return rewrite(manifest.data, planned.base, edits, planned.kept_receipt)


def _same_object(new: Json, earlier: Manifest) -> bool:
    return bool(new["kind"] == earlier.key.kind and new["metadata"]["name"] == earlier.key.name)


def _updated(earlier: Json, new: Json) -> Json:
    """The spec is podsize's own. Labels and annotations that others added stay."""
    return {**earlier, "apiVersion": new["apiVersion"], "spec": new["spec"]}


def rendered_objects(analysis: Analysis) -> list[Json]:
    """Raise if there is an error finding: such output would be refused, or wrong."""
    errors = [finding for finding in analysis.findings if finding.severity == "error"]
    if errors:
        raise PodsizeError(*(located(error.file, error.line, error.message) for error in errors))
    changes = changes_of(analysis)
    return [data for change in changes for data in (change.data, *change.added) if data is not None]
