"""Templates among plain files. Kubernetes never gets their text, so they are left uncounted."""

import re

from podsize._model.objects.document import Document
from podsize._model.objects.manifest import group_of
from podsize._model.results.uncounted import Uncounted

# Other kinds have template languages of their own, which their controllers fill in.
_GROUPS = ("", "apps", "batch", "autoscaling", "autoscaling.k8s.io", "policy")
_DECIDING = (
    r"requests|limits|hard|replicas|parallelism|completions"
    r"|(min|max)(Replicas|Allowed|Available|Unavailable|Surge)"
)
_PLACEHOLDER = re.compile(r"\{\{|\$\{")


def has_placeholder(document: Document) -> bool:
    """Whether a size or a count of one of Kubernetes' own kinds is still to be filled in."""
    is_built_in = group_of(str(document.data.get("apiVersion"))) in _GROUPS
    return is_built_in and _holds_placeholder(document.data.get("spec"), is_deciding=False)


def _holds_placeholder(value: object, *, is_deciding: bool) -> bool:
    if isinstance(value, dict):
        return any(
            _holds_placeholder(child, is_deciding=is_deciding or bool(re.fullmatch(_DECIDING, key)))
            for key, child in value.items()
        )
    if isinstance(value, list):
        return any(_holds_placeholder(each, is_deciding=is_deciding) for each in value)
    return is_deciding and isinstance(value, str) and bool(_PLACEHOLDER.search(value))


def unrendered(file: str, line: int | None = None) -> Uncounted:
    way_out = "Name the program that renders it as an environment's command in the policy."
    return Uncounted(file=file, line=line, cause="it is an unrendered template", way_out=way_out)
