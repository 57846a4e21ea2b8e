"""What the planned workloads arrive among: existing objects, quotas and nodes."""

from collections.abc import Sequence

from podsize._admission.rules import AdmissionRules
from podsize._model.analysis import PlannedWorkload
from podsize._model.findings import Finding
from podsize._model.fit import Fit
from podsize._model.manifest import Manifest
from podsize._model.pod import Pod
from podsize._model.policy import PolicySpec


class Surroundings:
    def __init__(
        self, given: Sequence[Manifest], existing: Sequence[Manifest], policy: PolicySpec
    ) -> None:
        replaced = {manifest.key for manifest in given if manifest.named}
        self.manifests = [*given, *(m for m in existing if m.key not in replaced)]
        """Every object that will exist once the input is applied."""
        self.rules = AdmissionRules(
            self.manifests, ("RuntimeClass", "PriorityClass") if existing else ()
        )

    def daemon_nodes(self, pod: Pod) -> int | None:
        """On how many nodes a DaemonSet runs this pod. None if no nodes are known."""
        return None

    def check_fit(self, workloads: Sequence[PlannedWorkload]) -> tuple[Fit, list[Finding]]:
        return Fit(), []
