"""A version of Kubernetes, and what it changes for podsize.

The rules of 1.31 to 1.34 were recorded from real API servers. Later ones were read in
kubernetes/api at 10b39a39bcee, kubernetes/component-helpers at 1961876b9c57, kubernetes/kubernetes
pull request 140514, and KEP-2021.
"""

import re
from typing import NamedTuple

from msgspec import Struct

from podsize._model.errors import InvalidValueError, shown

_VERSION = r"v?1\.([0-9]{1,3})(\.[0-9]{1,4}([-+][\w.+-]+)?)?"


def is_version(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(_VERSION, text))


class KubeVersion(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> "KubeVersion":
        """Read `1.33`, or what a server reports, such as `v1.33.4-eks-3abbec1`."""
        if not (match := re.fullmatch(_VERSION, text)):
            raise InvalidValueError(f"{shown(text)} is not a Kubernetes version like 1.33.")
        return cls(1, int(match[1]))

    @property
    def keeps_pod_level(self) -> bool:
        """Older servers drop a pod's `spec.resources`."""
        return self.minor >= 34

    @property
    def fills_pod_level_last(self) -> bool:
        """Whether pod-level defaults, limits too, are filled in after LimitRanges and webhooks. An
        empty block then counts as none.
        """
        return self.minor >= 37

    @property
    def scales_to_zero(self) -> bool:
        """Whether an HPA may have `minReplicas: 0` with no feature gate."""
        return self.minor >= 37

    @property
    def totals_each_state(self) -> bool:
        """Whether a pod that is resized holds its highest total, not each container's highest."""
        return self.minor >= 37

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class FeatureGate(Struct, frozen=True):
    """A feature that is off by default in every version that podsize knows."""

    name: str
    since: KubeVersion

    def __str__(self) -> str:
        return f"Kubernetes {self.since} or later with the feature gate {self.name}"


COMPARING_TOLERATIONS = FeatureGate("TaintTolerationComparisonOperators", KubeVersion(1, 35))
RECREATED_STATEFUL_SETS = FeatureGate("StatefulSetRecreateStrategy", KubeVersion(1, 37))
NATIVE_WORKLOADS = FeatureGate("GenericWorkload", KubeVersion(1, 35))
NATIVE_POD_GROUPS = FeatureGate("GenericWorkload", KubeVersion(1, 36))
JOB_SCHEDULING = FeatureGate("WorkloadWithJob", KubeVersion(1, 37))

DEFAULT_VERSION = KubeVersion(1, 34)
NEWEST_KNOWN = KubeVersion(1, 37)
