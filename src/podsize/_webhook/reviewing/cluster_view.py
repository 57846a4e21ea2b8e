"""What the webhook knows of the cluster at one moment."""

from collections.abc import Iterable

from podsize._admission.rules import AdmissionRules, Rules
from podsize._model.objects.document import Document, Json
from podsize._model.objects.manifest import identify
from podsize._model.values.versions import DEFAULT_VERSION, KubeVersion


class ClusterView:
    """LimitRanges, PriorityClasses and RuntimeClasses. None stands for having no cluster."""

    def __init__(self, objects: Iterable[Json] | None = None, version: str | None = None) -> None:
        self.knows_cluster = objects is not None
        manifests = [identify(Document(data), "default") for data in objects or ()]
        self._rules = AdmissionRules(
            manifests, version=KubeVersion.parse(version) if version else DEFAULT_VERSION
        )
        self._limited = {manifest.key.namespace for manifest in manifests}
        self._preemption = {
            manifest.key.name: manifest.data.get("preemptionPolicy")
            for manifest in manifests
            if manifest.key.kind == "PriorityClass"
        }

    def rules(self, namespace: str) -> Rules:
        # Namespaces without a LimitRange share one entry, so requests cannot grow the cache.
        return self._rules.of(namespace if namespace in self._limited else "")

    def preemption_policy(self, priority_class: str) -> str:
        return self._preemption.get(priority_class) or "PreemptLowerPriority"
