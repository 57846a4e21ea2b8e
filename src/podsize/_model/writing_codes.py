"""The codes of what `write` reports."""

from podsize._model.findings import Code


class Writing(Code):
    NO_HELM_VALUE = "warning", "No value of a Helm chart reaches a field that should change"
    NOT_IN_CHART = "warning", "A generated object cannot be added to a Helm chart by values"
