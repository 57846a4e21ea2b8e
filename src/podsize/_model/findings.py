"""Findings and their stable codes. docs/findings.md gives each code's cause and fix."""

from enum import Enum
from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Finding(Struct, frozen=True, gc=False):
    """One problem or remark. The message says what is wrong and what to do."""

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    subject: str | None = None
    """The object concerned, as `Kind namespace/name`."""


class Code(Enum):
    """Each feature lists its codes in a subclass, as `NAME = severity, summary`."""

    def __init__(self, severity: Severity, summary: str) -> None:
        self.severity = severity
        self.summary = summary
        self.slug = self.name.lower().replace("_", "-")


class Reading(Code):
    DUPLICATE_KEY = "warning", "A key appears twice, and only the last counts"
    DUPLICATE_OBJECT = "warning", "An object appears twice, and only the last counts"
    LOST_DOCUMENT = "warning", "kubectl silently drops part of a file"
    INVALID_FIELD = "error", "A field has the wrong type or value, or is missing"
    INVALID_QUANTITY = "error", "A value is not a Kubernetes quantity"
    MISSPELT_FIELD = "error", "A sizing field is misspelt or misplaced"
    UNKNOWN_KIND = "warning", "A kind that holds containers is left out of the totals"
    OPERATOR_REFUSES = "error", "The workload's operator refuses this spec"
    OPERATOR_IGNORES = "warning", "The workload's operator silently drops a setting"
    TEMPLATE_NOT_FOUND = "warning", "A workload takes its pods from an object that was not given"
    COUNT_ASSUMED = "info", "A pod count rests on an assumption"


class Mistake(Code):
    FRACTIONAL_BYTES = "warning", "A size is not a whole number of bytes"
    SUSPICIOUS_UNIT = "warning", "A quantity is valid but its unit is probably wrong"
    NO_REQUESTS = "warning", "A container requests neither CPU nor memory"
    INIT_BREAKS_QOS = "warning", "Only an init container keeps a pod from Guaranteed QoS"


class Refusal(Code):
    INVALID_RESOURCES = "error", "The API server refuses a pod's requests or limits"
    LIMIT_RANGE = "error", "A LimitRange refuses a pod"
    OVERHEAD_MISMATCH = "error", "A pod's overhead is not that of its RuntimeClass"
    CLASS_MISMATCH = "error", "A pod contradicts its RuntimeClass or PriorityClass"
    MISSING_RUNTIME_CLASS = "warning", "A named RuntimeClass is not among the objects given"
    MISSING_PRIORITY_CLASS = "warning", "A named PriorityClass is not among the objects given"
    AMBIGUOUS_DEFAULT = "warning", "Two LimitRanges give different defaults"


class Sizing(Code):
    INVALID_ANNOTATION = "error", "A podsize annotation has a wrong value"
    IGNORED_ANNOTATION = "warning", "A podsize annotation is unknown or in the wrong place"
    INVALID_RECEIPT = "error", "The podsize.dev/written annotation cannot be read"
    INVALID_CLASS = "error", "A compute class in the input is contradictory"
    UNKNOWN_CLASS = "error", "A named compute class does not exist"
    CLASS_REQUIRED = "error", "The policy requires a class and a container has none"
    MEMORY_OUT_OF_BOUNDS = "error", "A memory size is outside its class or the policy"
    PLACEMENT_CONFLICT = "error", "A class's placement conflicts with the pod or another class"
    CANNOT_SIZE = "error", "No value satisfies both the decision and admission"
    CLAMPED = "warning", "A derived value was moved to stay inside a bound"
    OVERFLOW = "warning", "A scaled limit was capped at the largest quantity"
    LIMIT_ADDED = "info", "A default gives an unlimited container a memory limit"


class Scaling(Code):
    INVALID_AUTOSCALER = "error", "An autoscaler's range or rules are invalid"
    NOT_SCALABLE = "error", "An autoscaler targets a kind that cannot be scaled"
    UNKNOWN_SCALER = "error", "A scale-on rule is neither built in nor in the policy"
    IGNORED_SCALE_RULE = "warning", "A second rule for one resource is ignored"
    AUTOSCALER_EXISTS = "warning", "A workload that has an autoscaler gets no second one"
    MISSING_SCALE_TARGET = "warning", "An autoscaler's target is not among the objects given"
    TWO_AUTOSCALERS = "error", "Two autoscalers drive one workload"
    UTILIZATION_NEEDS_REQUEST = "warning", "An HPA cannot compute utilization without a request"
    VPA_CONFLICT = "warning", "A VPA changes the resource that an HPA scales on"
    REPLICAS_FIGHT_HPA = "warning", "Each apply resets the count that an autoscaler chose"
    THRESHOLD_MOVED = "info", "A new request moves the usage at which an HPA scales"


class Gangs(Code):
    GANG_TOO_LARGE = "error", "A gang needs more members than there are pods"
    GANG_NEVER_COMPLETE = "warning", "A workload may never have all its gang's pods at once"
    GANG_RESOURCES_LOW = "warning", "A hand-set minResources is below the gang's need"
    GANG_SUM_DIFFERS = "warning", "The operator's own minResources would miss part of the need"
    GANG_CONFLICT = "error", "A workload cannot join the PodGroup that it asks for"
    GANG_BY_OPERATOR = "info", "The operator makes the PodGroup itself"


def all_codes() -> dict[str, Code]:
    return {code.slug: code for family in Code.__subclasses__() for code in family}
