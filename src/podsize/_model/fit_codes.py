"""The findings about quotas, nodes and what could not be read from a cluster."""

from podsize._model.findings import Code


class Fitting(Code):
    QUOTA_EXCEEDED = "error", "The declared pods need more than a ResourceQuota leaves"
    QUOTA_EXCEEDED_AT_MAX = "warning", "A ResourceQuota stops autoscalers short of their maximum"
    QUOTA_EXCEEDED_IN_ROLLOUT = "warning", "A ResourceQuota has no room for every surge at once"
    QUOTA_MUST_SPECIFY = "error", "A ResourceQuota refuses a pod that omits a request or limit"
    QUOTA_KEYS_UNCHECKED = "info", "A ResourceQuota has keys that pods are not charged for"
    QUOTA_UNKNOWN = "warning", "Whether the pods fit a namespace's quotas cannot be told"
    NODES_EXCEEDED = "error", "The declared pods have no placement on the nodes"
    NODES_EXCEEDED_AT_MAX = "warning", "The nodes stop autoscalers short of their maximum"
    NODES_EXCEEDED_IN_ROLLOUT = "warning", "The nodes have no room for every surge at once"
    NODES_UNKNOWN = "warning", "Whether the pods fit the nodes cannot be told"
    ROLLOUT_STALLS = "error", "A rollout has no room for its next pod and may remove no old one"
    GANG_CANNOT_START = "error", "The nodes have no room for a gang's minimum"
    NOT_LISTED = "warning", "Objects that the plan depends on could not be listed"
