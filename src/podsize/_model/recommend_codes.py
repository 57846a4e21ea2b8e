"""The codes of `recommend`'s findings."""

from podsize._model.findings import Code


class Usage(Code):
    TOO_LITTLE_HISTORY = "warning", "A container has too little usage history for advice"
    OOM_KILLED = "warning", "A container was killed for lack of memory"
    CPU_THROTTLED = "warning", "A container's CPU limit slowed it down"
    LIMIT_TOO_LOW = "warning", "A bound keeps a container's memory below what it is known to need"
    REQUEST_HELD = "info", "A request stays because its autoscaler's target cannot be edited"
    ADVICE_DOES_NOT_FIT = "error", "The workloads fit now, and would not with the advice"
    ADVICE_UNCHECKED = "info", "Advice given without manifests is not checked against admission"
