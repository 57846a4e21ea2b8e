"""The stable codes of all findings. docs/reference/findings.md gives each one's cause."""

from functools import cache, partial

from podsize._model.findings.finding import Code

error, warning, info = partial(Code, "error"), partial(Code, "warning"), partial(Code, "info")


class Family:
    """The codes of one subject. An Enum would take 2% of start-up to build."""

    @classmethod
    def codes(cls) -> list[Code]:
        return [each for each in vars(cls).values() if isinstance(each, Code)]


class Reading(Family):
    DUPLICATE_KEY = warning("A key appears twice, and only the last counts")
    DUPLICATE_OBJECT = warning("An object appears twice, and only the last counts")
    LOST_DOCUMENT = warning("kubectl silently drops part of a file")
    INVALID_FIELD = error("A field has the wrong type or value, or is missing")
    INVALID_QUANTITY = error("A value is not a Kubernetes quantity")
    MISSPELT_FIELD = error("A sizing field is misspelt or misplaced")
    UNKNOWN_KIND = warning("A kind that may make pods is left out of the totals")
    NOT_COUNTED = warning("Something that may make pods was not turned into any")
    SOURCE_ASSUMED = info("What an Application or a helmfile deploys rests on an assumption")
    DEPLOY_CYCLE = warning("Objects deploy each other in a circle")
    VALUE_ASSUMED = info("A Flux variable or a source of values is encrypted or missing")
    OPERATOR_REFUSES = error("The workload's operator refuses this spec")
    OPERATOR_IGNORES = warning("The workload's operator silently drops a setting")
    TEMPLATE_NOT_FOUND = warning("A workload takes its pods from an object that was not given")
    SETTING_ASSUMED = info("A size or count rests on an operator's default settings")
    COUNT_ASSUMED = info("A pod count rests on an assumption")


class Mistake(Family):
    FRACTIONAL_BYTES = info("A size is not a whole number of bytes")
    SUSPICIOUS_UNIT = warning("A quantity is valid but its unit is probably wrong")
    NO_REQUESTS = warning("A container requests neither CPU nor memory")
    VALUE_UNUSED = warning("A size or replica count in values or a patch reaches no container")
    NO_IMAGE = warning("One container of a pod has no image, as after a patch with a wrong name")
    VOLUME_OVER_LIMIT = warning("A volume in memory may grow past the memory limit")
    PARTIAL_STORAGE_LIMIT = warning("One container's ephemeral-storage limit holds the whole pod")
    INIT_BREAKS_QOS = warning("Only an init container keeps a pod from Guaranteed QoS")
    BUDGET_BLOCKS_EVICTION = warning("A PodDisruptionBudget lets none of its pods be evicted")
    HEAP_OVER_LIMIT = warning("A runtime may use more memory than its container's limit")


class Refusal(Family):
    INVALID_RESOURCES = error("The API server refuses a pod's requests or limits")
    LIMIT_RANGE = error("A LimitRange refuses a pod")
    OVERHEAD_MISMATCH = error("A pod's overhead is not that of its RuntimeClass")
    CLASS_MISMATCH = error("A pod contradicts its RuntimeClass or PriorityClass")
    MISSING_RUNTIME_CLASS = warning("A named RuntimeClass is not among the objects given")
    MISSING_PRIORITY_CLASS = warning("A named PriorityClass is not among the objects given")
    AMBIGUOUS_DEFAULT = warning("Two LimitRanges give different defaults")


class Injecting(Family):
    INJECTOR_ASSUMED = info("An injected container has its injector's default sizes")
    SIZE_CHANGED = warning("Something changes a container's size on its way into the cluster")
    INJECTOR_REFUSES = error("A sidecar injector refuses a pod")
    INJECTOR_IGNORES = warning("A sidecar injector silently drops a setting")
    INJECTOR_SOURCE_MISSING = warning("The object that sizes an injected container was not given")


class Versions(Family):
    NEEDS_NEWER_KUBERNETES = warning("This version of Kubernetes drops or refuses a field")
    UNKNOWN_KUBE_VERSION = warning("The version of Kubernetes is newer than podsize knows")


class Sizing(Family):
    INVALID_ANNOTATION = error("A podsize annotation has a wrong value")
    IGNORED_ANNOTATION = warning("A podsize annotation is unknown or in the wrong place")
    INVALID_RECEIPT = error("The podsize.dev/written annotation cannot be read")
    INVALID_CLASS = error("A compute class in the input is contradictory")
    UNKNOWN_CLASS = error("A named compute class does not exist")
    CLASS_REQUIRED = error("The policy requires a class and a container has none")
    MEMORY_OUT_OF_BOUNDS = error("A memory size is outside its class or the policy")
    PLACEMENT_CONFLICT = error("A class's placement conflicts with the pod or another class")
    CANNOT_SIZE = error("No value satisfies both the decision and admission")
    CLAMPED = warning("A derived value was moved to stay inside a bound")
    OVERFLOW = warning("A scaled limit was capped at the largest quantity")
    LIMIT_ADDED = info("A default or a change gives a container its first limit")
    LIMIT_LOWERED = info("A change lowers a container's limit")


class Scaling(Family):
    INVALID_AUTOSCALER = error("An autoscaler's range or rules are invalid")
    NOT_SCALABLE = error("An autoscaler targets a kind that cannot be scaled")
    UNKNOWN_SCALER = error("A scale-on rule is neither built in nor in the policy")
    IGNORED_SCALE_RULE = warning("A second rule for one resource is ignored")
    AUTOSCALER_EXISTS = warning("A workload that has an autoscaler gets no second one")
    MISSING_SCALE_TARGET = warning("An autoscaler's target is not among the objects given")
    TWO_AUTOSCALERS = error("Two autoscalers drive one workload")
    UTILIZATION_NEEDS_REQUEST = warning("An HPA cannot compute utilization without a request")
    FOREIGN_PODS = warning("An HPA also measures the pods of other workloads")
    VPA_CONFLICT = warning("A VPA changes the resource that an HPA scales on")
    REPLICAS_FIGHT_HPA = warning("Each apply resets the count that an autoscaler chose")
    REPLICAS_RESET = warning("The apply that removes replicas drops the running pods to one")
    THRESHOLD_MOVED = info("A new request moves the usage at which an HPA scales")


class Gangs(Family):
    GANG_TOO_LARGE = error("A gang needs more members than there are pods")
    GANG_NEVER_COMPLETE = warning("A workload may never have all its gang's pods at once")
    GANG_RESOURCES_LOW = warning("A hand-set minResources is below the gang's need")
    GANG_SUM_DIFFERS = warning("The operator's own minResources would miss part of the need")
    GANG_CONFLICT = error("A workload cannot join the PodGroup that it asks for")
    GANG_BY_OPERATOR = info("The operator makes the PodGroup itself")


class Fitting(Family):
    QUOTA_EXCEEDED = error("The declared pods or objects need more than a quota leaves")
    QUOTA_EXCEEDED_AT_MAX = warning("A ResourceQuota stops autoscalers short of their maximum")
    QUOTA_EXCEEDED_IN_ROLLOUT = warning("A ResourceQuota has no room for every surge at once")
    QUOTA_MUST_SPECIFY = error("A ResourceQuota refuses a pod that omits a request or limit")
    QUOTA_KEYS_UNCHECKED = info("A ResourceQuota has keys to which Kubernetes charges nothing")
    QUOTA_UNKNOWN = warning("Whether the pods fit a namespace's quotas cannot be told")
    NODES_EXCEEDED = error("The declared pods have no placement on the nodes")
    NODES_EXCEEDED_AT_MAX = warning("The nodes stop autoscalers short of their maximum")
    NODES_EXCEEDED_IN_ROLLOUT = warning("The nodes have no room for every surge at once")
    NODES_ADDED = info("The declared pods fit once pools have added nodes")
    NODES_UNKNOWN = warning("Whether the pods fit the nodes cannot be told")
    ROLLOUT_STALLS = error("A rollout has no room for its next pod and may remove no old one")
    RELEASE_STALLS = error("Some pods of the release get stuck in every rehearsed run")
    RELEASE_MAY_STALL = warning("Some pods of the release get stuck in some rehearsed runs")
    PODS_EVICTED = warning("The release preempts pods of lower priority")
    VOLUME_ON_ONE_NODE = warning("Pods that share a ReadWriteOnce volume may land apart")
    REHEARSAL_UNKNOWN = warning("Whether the release comes up cannot be told")
    REHEARSAL_ASSUMED = info("The rehearsal assumes a rollout, or a volume's zone")
    GANG_CANNOT_START = error("The nodes have no room for a gang's minimum")
    NOT_LISTED = warning("Objects that the plan depends on could not be listed")


class WhatRuns(Family):
    EVICTED = warning("The kubelet evicted a pod for its memory or storage")
    NODE_DOWN = warning("Pods are on a node that is unreachable or not ready")
    DRIFT = warning("What runs differs from what Git has")


class Queues(Family):
    INVALID_QUEUE = error("Kueue or Volcano refuses a queue, or a workload's setting for it")
    INACTIVE_QUEUE = warning("A queue admits nothing, as an object that it names is missing")
    NEVER_ADMITTED = error("A workload's queue can never admit it")
    WAITS_IN_QUEUE = info("A workload waits until others leave its queue")
    PARTLY_ADMITTED = info("A workload starts with fewer pods than it declares")
    QUEUE_OUTGROWN = warning("A queue has no room for an autoscaler or a rolling update")
    QUEUE_UNKNOWN = warning("Whether a queue admits a workload cannot be told")
    QUEUE_CHARGE_DIFFERS = warning("Kueue charges something else than the pods request")


class Usage(Family):
    TOO_LITTLE_HISTORY = warning("A container has too little usage history for advice")
    USAGE_UNMATCHED = warning("No measured container is one of the input's")
    OOM_KILLED = warning("A container was killed for lack of memory")
    RESTARTING = warning("A container keeps restarting")
    CPU_THROTTLED = warning("A container's CPU limit slowed it down")
    LIMIT_TOO_LOW = warning("A bound keeps a container's limit below what it is known to need")
    REQUEST_HELD = info("A request stays because its autoscaler's target cannot be edited")
    ADVICE_DOES_NOT_FIT = error("The workloads fit now, and would not with the advice")
    ADVICE_UNCHECKED = info("Advice given without manifests is not checked against admission")
    LIMIT_RAISED = warning("A limit is raised, as it would have been hit in the history")
    BACKTEST_FAILED = warning("Advice from the first half of a history fails on the second")
    QOS_CHANGED = warning("With the advice a pod is no longer Guaranteed")
    MEMORY_GROWING = warning("A container's memory keeps growing")
    ONE_POD_SETS_SIZE = warning("One pod uses far more than the others, and sets their size")
    RUNS_TOO_BRIEF = warning("A job is seen in too few samples to know its memory peak")
    USAGE_FOLLOWS_LIMIT = info("A heap fills its share of the limit, so usage shows no need")
    HPA_ALWAYS_SCALES = warning("An HPA's threshold is below what an idle pod uses")
    HPA_CANNOT_SCALE = warning("A container reaches its limit before its HPA acts")
    KILLS_NOT_SEEN = warning("A memory limit is lowered where OOM kills cannot be seen")
    THROTTLING_NOT_SEEN = info("The usage cannot show whether a CPU limit throttles")
    RUNTIMES_NOT_CHECKED = warning("Heap settings could not be read from what is running")
    ROWS_OUTSIDE_WINDOW = info("Rows of a usage file are outside the time that is looked at")
    STALE_USAGE = warning("A container's usage ends long before the time that is looked at")
    STRAY_TIMESTAMP = warning("A few rows of a usage file are far later than the others")


class Writing(Family):
    NO_HELM_VALUE = warning("No value of a Helm chart reaches a field that should change")
    PROBING_STOPPED = warning("The search for the value behind a field reached its limit")
    VALUE_SHARED = info("A changed value also sizes an init container or a job")
    NOT_IN_CHART = warning("A generated object cannot be added to a Helm chart by values")
    NOT_IN_TEMPLATE = warning("What a policy derives cannot be written into a ResourceSet")
    OUTDATED_PATCH = warning("An overlay does not build until podsize renews its patch")
    GENERATED_FILE = warning("A value is written into a file that a program generates")


class Webhook(Family):
    COUNTED_FROM_TEMPLATE = warning("A queued or gang-scheduled pod is left as it is")
    PINNED_TO_NODE = warning("A pod that has its node gets no node selection from its class")
    ADVICE_NEEDS_HPA = warning("Advice that also moves an HPA's target is not applied to pods")
    ADVICE_OUTDATED = warning("A container whose sizes changed after the advice is left as it is")
    ADVICE_WITHOUT_SIZES = warning("Advice that was made without the current sizes lowers nothing")


@cache
def all_codes() -> dict[str, Code]:
    return {code.slug: code for family in Family.__subclasses__() for code in family.codes()}
