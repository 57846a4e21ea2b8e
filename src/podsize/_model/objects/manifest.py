"""An object with its identity worked out."""

from msgspec import Struct

from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.fields import Field, Reporter
from podsize._model.values.keys import Key

ANNOTATION_PREFIX = "podsize.dev/"
MANAGED_BY = "app.kubernetes.io/managed-by"
AUTOPILOT_ADJUSTMENT = ("metadata", "annotations", "autopilot.gke.io/resource-adjustment")
HELM_HOOK = ("metadata", "annotations", "helm.sh/hook")
ARGO_HOOK = ("metadata", "annotations", "argocd.argoproj.io/hook")
VOLCANO_GROUP = "scheduling.k8s.io/group-name"
"""The annotation that names a pod's PodGroup."""
KUEUE = "kueue.x-k8s.io"
NATIVE_SCHEDULING = "scheduling.k8s.io"
VOLCANO = "scheduling.volcano.sh"

_CLUSTER_WIDE = frozenset(
    """APIService ClusterComputeClass ClusterComputeClassInstance ClusterResourceQuota ClusterRole
    ClusterRoleBinding ClusterServingRuntime ClusterTrainingRuntime CustomResourceDefinition
    DeviceClass Namespace Node PersistentVolume PriorityClass RuntimeClass
    StorageClass VirtualMachineClusterInstancetype""".split()  # noqa: SIM905
)
_CLUSTER_WIDE_IN = {
    "NodePool": "karpenter.",
    "Queue": VOLCANO,
    "Assign": "mutations.gatekeeper.sh",
    "ClusterPolicy": "kyverno.io",
    "MutatingAdmissionPolicy": "admissionregistration.k8s.io",
    "MutatingPolicy": "policies.kyverno.io",
    **dict.fromkeys(("AdmissionCheck", "ClusterQueue", "Cohort", "ResourceFlavor"), KUEUE),
    **dict.fromkeys(("Topology", "WorkloadPriorityClass"), KUEUE),
}
"""These kinds have no namespace if their group starts this way. In other groups they have one."""


class Manifest(Struct, frozen=True, gc=False):
    document: Document
    key: Key
    api_version: str
    named: bool
    """This is False if it has only a `generateName`, which then stands in for the name."""
    data: Json
    """The document's content, after any edits that were asked for outright."""

    @property
    def is_generated(self) -> bool:
        """Whether podsize made this object, and so may update or remove it."""
        return bool(dig(self.data, ("metadata", "labels", MANAGED_BY)) == "podsize")

    @property
    def is_helm_hook(self) -> bool:
        """A hook gets no HPA or PodGroup, because Helm would not remove them with it."""
        return bool(dig(self.data, HELM_HOOK))

    def reporter(self) -> Reporter:
        return Reporter(self.document, self.key)

    def root(self) -> Field:
        """The whole object, with a fresh reporter."""
        return Field(self.data, (), self.reporter())


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def identify(document: Document, default_namespace: str) -> Manifest:
    data = document.data
    metadata = data.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    api_version, kind = _text(data.get("apiVersion")), _text(data.get("kind"))
    name = _text(metadata.get("name"))
    group = _CLUSTER_WIDE_IN.get(kind)
    is_wide = api_version.startswith(group) if group else kind in _CLUSTER_WIDE
    namespace = "" if is_wide else _text(metadata.get("namespace")) or default_namespace
    key = Key(group_of(api_version), kind, namespace, name or _text(metadata.get("generateName")))
    return Manifest(document, key, api_version, bool(name), data)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
