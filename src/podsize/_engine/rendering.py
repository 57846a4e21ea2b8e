"""The input as it should be: edited, with generated objects added, updated or removed."""

from msgspec import Struct

from podsize._model.analysis import Analysis, PlannedWorkload
from podsize._model.document import Json
from podsize._model.errors import PodsizeError, located
from podsize._model.manifest import Manifest
from podsize._policy.receipts import rewrite


class Change(Struct, frozen=True):
    """What becomes of one object of the input."""

    manifest: Manifest
    data: Json | None
    """None removes it."""
    added: tuple[Json, ...] = ()
    """New objects that go after it."""

    @property
    def is_real(self) -> bool:
        return bool(self.added) or self.data != self.manifest.document.data


def changes_of(analysis: Analysis, *, receipts: bool = True) -> list[Change]:
    """One entry for each object, in the input's order."""
    outcomes = {id(manifest): Change(manifest, manifest.data) for manifest in analysis.manifests}
    for planned in analysis.workloads:
        manifest, added = planned.workload.manifest, list(planned.generated)
        for earlier in planned.superseded:
            if id(earlier) in outcomes:
                successor = next((new for new in added if _same_object(new, earlier)), None)
                outcomes[id(earlier)] = Change(
                    earlier, successor and _updated(earlier.data, successor)
                )
                added = [new for new in added if new is not successor]
        outcomes[id(manifest)] = Change(manifest, _rewritten(planned, receipts), tuple(added))
    return list(outcomes.values())


def _rewritten(planned: PlannedWorkload, receipts: bool) -> Json:
    current = planned.workload.manifest.data
    if planned.base is current and not planned.edits:
        return current
    return rewrite(current, planned.base, planned.edits, planned.kept_receipt, receipt=receipts)


def _same_object(new: Json, earlier: Manifest) -> bool:
    identity = new["apiVersion"], new["kind"], new["metadata"]["name"]
    return identity == (earlier.api_version, earlier.key.kind, earlier.key.name)


def _updated(earlier: Json, new: Json) -> Json:
    """The spec is podsize's own. Labels and annotations that others added stay."""
    return {**earlier, "spec": new["spec"]}


def rendered_objects(analysis: Analysis) -> list[Json]:
    """Raise if there is an error finding: such output would be refused, or wrong."""
    errors = [finding for finding in analysis.findings if finding.severity == "error"]
    if errors:
        raise PodsizeError(*(located(error.file, error.line, error.message) for error in errors))
    changes = changes_of(analysis)
    return [data for change in changes for data in (change.data, *change.added) if data is not None]
