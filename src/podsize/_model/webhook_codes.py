"""Findings that only the admission webhook reports."""

from podsize._model.findings import Code


class Webhook(Code):
    COUNTED_FROM_TEMPLATE = "warning", "A queued or gang-scheduled pod is left as it is"
    PINNED_TO_NODE = "warning", "A pod that has its node gets no node selection from its class"
    ADVICE_NEEDS_HPA = "warning", "Advice that also moves an HPA's target is not applied to pods"
