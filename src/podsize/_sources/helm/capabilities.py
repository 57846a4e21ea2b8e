"""What a chart is told of the cluster in `.Capabilities`."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from podsize._model.objects.document import Json, dig
from podsize._sources.declarations.expander import Surroundings

# By itself Helm knows groups and versions but no kinds, which a real install also lists.
# Each entry is served by default from one minor version of Kubernetes up to another.
_ALWAYS, _STILL = 0, 1000
_SERVED = (
    (_ALWAYS, _STILL, "v1", "Binding ComponentStatus ConfigMap Endpoints Event LimitRange"),
    (_ALWAYS, _STILL, "v1", "Namespace Node PersistentVolume PersistentVolumeClaim Pod Secret"),
    (_ALWAYS, _STILL, "v1", "PodTemplate ReplicationController ResourceQuota Service"),
    (_ALWAYS, _STILL, "v1", "ServiceAccount"),
    (16, _STILL, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    (16, _STILL, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    (30, _STILL, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"),
    (30, _STILL, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding"),
    (36, _STILL, "admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy"),
    (36, _STILL, "admissionregistration.k8s.io/v1", "MutatingAdmissionPolicyBinding"),
    (16, _STILL, "apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    (10, _STILL, "apiregistration.k8s.io/v1", "APIService"),
    (9, _STILL, "apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    (_ALWAYS, _STILL, "authentication.k8s.io/v1", "TokenReview"),
    (28, _STILL, "authentication.k8s.io/v1", "SelfSubjectReview"),
    (_ALWAYS, _STILL, "authorization.k8s.io/v1", "LocalSubjectAccessReview SubjectAccessReview"),
    (_ALWAYS, _STILL, "authorization.k8s.io/v1", "SelfSubjectAccessReview SelfSubjectRulesReview"),
    (_ALWAYS, _STILL, "autoscaling/v1", "HorizontalPodAutoscaler"),
    (23, _STILL, "autoscaling/v2", "HorizontalPodAutoscaler"),
    (12, 25, "autoscaling/v2beta2", "HorizontalPodAutoscaler"),
    (_ALWAYS, _STILL, "batch/v1", "Job"),
    (21, _STILL, "batch/v1", "CronJob"),
    (8, 24, "batch/v1beta1", "CronJob"),
    (19, _STILL, "certificates.k8s.io/v1", "CertificateSigningRequest"),
    (37, _STILL, "certificates.k8s.io/v1", "ClusterTrustBundle PodCertificateRequest"),
    (14, _STILL, "coordination.k8s.io/v1", "Lease"),
    (21, _STILL, "discovery.k8s.io/v1", "EndpointSlice"),
    (19, _STILL, "events.k8s.io/v1", "Event"),
    (29, _STILL, "flowcontrol.apiserver.k8s.io/v1", "FlowSchema PriorityLevelConfiguration"),
    (_ALWAYS, _STILL, "networking.k8s.io/v1", "NetworkPolicy"),
    (19, _STILL, "networking.k8s.io/v1", "Ingress IngressClass"),
    (33, _STILL, "networking.k8s.io/v1", "IPAddress ServiceCIDR"),
    (14, 21, "networking.k8s.io/v1beta1", "Ingress"),
    (20, _STILL, "node.k8s.io/v1", "RuntimeClass"),
    (21, _STILL, "policy/v1", "PodDisruptionBudget"),
    (_ALWAYS, 24, "policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy"),
    (8, _STILL, "rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    (34, _STILL, "resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate"),
    (34, _STILL, "resource.k8s.io/v1", "ResourceSlice"),
    (37, _STILL, "resource.k8s.io/v1", "DeviceTaintRule"),
    (14, _STILL, "scheduling.k8s.io/v1", "PriorityClass"),
    (18, _STILL, "storage.k8s.io/v1", "CSIDriver CSINode StorageClass VolumeAttachment"),
    (24, _STILL, "storage.k8s.io/v1", "CSIStorageCapacity"),
    (34, _STILL, "storage.k8s.io/v1", "VolumeAttributesClass"),
    (37, _STILL, "storagemigration.k8s.io/v1", "StorageVersionMigration"),
)


class Capabilities(Struct, frozen=True):
    kube_version: str | None = None
    """None means the latest."""
    api_versions: tuple[str, ...] = ()
    """These add to the built-in ones, as `GROUP/VERSION` or `GROUP/VERSION/KIND`."""

    def served(self) -> list[str]:
        found = re.match(r"v?1\.(\d{1,3})", self.kube_version or "")
        minor = int(found[1]) if found else _STILL
        built_in = (
            name
            for first, last, version, kinds in _SERVED
            if first <= minor <= last
            for name in (version, *(f"{version}/{kind}" for kind in kinds.split()))
        )
        return sorted({*built_in, *self.api_versions})


def capabilities_in(surroundings: Surroundings) -> Capabilities:
    """Return the environment's, with the APIs that its CustomResourceDefinitions add."""
    options = surroundings.options
    definitions = surroundings.objects("apiextensions.k8s.io", "CustomResourceDefinition")
    apis = {*options.api_versions, *defined_apis(each.data for each in definitions)}
    return Capabilities(options.kube_version, tuple(sorted(apis)))


def defined_apis(objects: Iterable[Json]) -> Iterator[str]:
    """Yield the APIs that the CustomResourceDefinitions among the objects add."""
    for data in objects:
        if data.get("kind") == "CustomResourceDefinition":
            group, kind = dig(data, ("spec", "group")), dig(data, ("spec", "names", "kind"))
            versions = dig(data, ("spec", "versions"))
            for version in versions if isinstance(versions, list) else ():
                if dig(version, ("served",), True) and (name := dig(version, ("name",))):
                    yield from (f"{group}/{name}", f"{group}/{name}/{kind}")
