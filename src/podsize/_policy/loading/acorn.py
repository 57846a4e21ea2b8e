"""Acorn's class objects as classes."""

from collections.abc import Iterable, Sequence

from podsize._model.findings.codes import Sizing
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.spec import (
    PLACEMENT_FIELDS,
    ComputeClass,
)
from podsize._policy.loading.documents import ClassScopes
from podsize._policy.loading.parsing import parse_section
from podsize._policy.loading.placement_checks import check_placement

_ACORN_KINDS = {
    (group, f"{scope}ComputeClass{suffix}")
    for scope in ("Cluster", "Project")
    for group, suffix in (("admin.acorn.io", ""), ("internal.admin.acorn.io", "Instance"))
}


def acorn_classes(
    manifests: Iterable[Manifest], own: Sequence[ComputeClass], findings: list[Finding]
) -> list[ComputeClass]:
    """Return the classes among the manifests, unless the policy has one of the same name."""
    names, earlier = {compute_class.name for compute_class in own}, ClassScopes(own)
    classes: list[ComputeClass] = []
    for manifest in sorted(
        (m for m in manifests if m.key[:2] in _ACORN_KINDS), key=lambda m: m.key
    ):
        if manifest.key.name in names:
            continue
        root = manifest.root()
        found = parse_section(
            Field(_in_policy_form(manifest, root), (), root.reporter), ComputeClass
        )
        if found:
            check_placement(root)
        if found and (clash := earlier.clash(found)):
            root["default"].report(Sizing.INVALID_CLASS, f"it {clash}")
        elif found and not root.reporter.errors:
            classes.append(found)
            earlier.add(found)
        findings += root.reporter.findings
    return classes


def _in_policy_form(manifest: Manifest, root: Field) -> Json:
    memory = {key: value for key, value in root["memory"].mapping().items() if value != ""}
    # To Acorn a scaler of 0 means 1, and so does no scaler at all.
    ratio = memory.pop("requestScaler", None) or 1
    copied = ("default", "description", "resources", *PLACEMENT_FIELDS)
    return {
        "name": manifest.key.name,
        "namespace": manifest.key.namespace,
        "cpuPerGi": root["cpuScaler"].value,
        "memory": {**memory, "requestRatio": ratio},
        **{key: root[key].value for key in copied},
    }
