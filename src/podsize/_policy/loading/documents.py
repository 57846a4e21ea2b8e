"""A policy from a document, and Acorn's class objects as classes."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from podsize._kinds.registry import KINDS
from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Sizing, all_codes
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Json
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.metrics import read_behavior, read_metrics
from podsize._model.policy.spec import (
    DECIDING_KEYS,
    PLACEMENT_FIELDS,
    ComputeClass,
    DescriptivePolicy,
    PolicyFile,
    PolicySpec,
)
from podsize._policy.loading.parsing import parse_section
from podsize._policy.loading.placement_checks import check_placement

_ACORN_KINDS = {
    (group, f"{scope}ComputeClass{suffix}")
    for scope in ("Cluster", "Project")
    for group, suffix in (("admin.acorn.io", ""), ("internal.admin.acorn.io", "Instance"))
}


def read_policy(document: Document) -> PolicySpec:
    """Raise with every problem: half a policy would size things wrongly."""
    root = Field.root(document)
    policy = parse_section(root, PolicyFile)
    spec = policy.spec if policy else PolicySpec()
    if policy:
        _check_classes(spec, root["spec"]["classes"].items())
        for _, scaler in root["spec"]["scalers"].entries():
            read_metrics(scaler["metrics"])
            read_behavior(scaler["behavior"])
        _check_names(root["spec"]["nodePools"].items(), "pool")
        _check_names(root["spec"]["environments"].items(), "environment")
        _check_ignored(root["spec"]["ignore"].items())
        for entry in (each for each in root["spec"]["kinds"].items() if each["defaults"].value):
            _check_own_defaults(entry)
        if spec.injectors:
            _check_injectors(root["spec"]["injectors"].items())
    root.reporter.raise_errors()
    # An empty policy is the way to undo what another one wrote.
    keys = root["spec"].mapping()
    return DescriptivePolicy(**asdict(spec)) if keys and DECIDING_KEYS.isdisjoint(keys) else spec


def _check_classes(spec: PolicySpec, fields: Sequence[Field]) -> None:
    for index, (compute_class, field) in enumerate(zip(spec.classes, fields, strict=True)):
        check_placement(field)
        if clash := _clash(compute_class, spec.classes[:index]):
            field.invalid(clash)
        if complaint := spec.memory.objection(compute_class.memory.default or 0):
            field["memory"]["default"].invalid(f"is {complaint} in spec.memory.")


def _check_names(entries: Sequence[Field], noun: str) -> None:
    names = [entry["name"].text() for entry in entries]
    for index, entry in enumerate(entries):
        if names[index] in names[:index]:
            entry["name"].invalid(f"is the same name as an earlier {noun}'s. Rename one.")


def _check_injectors(entries: Sequence[Field]) -> None:
    from podsize._injection.catalog import packaged

    _check_names(entries, "injector")
    known = [injector.name for injector in packaged()]
    for entry in entries:
        name = entry["name"].text()
        if name not in known and not (entry["when"].value and entry["containers"]):
            text = "is not an injector that podsize knows, so it needs when and containers."
            entry["name"].invalid(text + did_you_mean(name, known))


def _check_own_defaults(entry: Field) -> None:
    from podsize._kinds.packaged.loading import description_of

    name = entry["kind"].text()
    file = KINDS.packaged.get((entry["group"].text(), name))
    described = description_of(file, name) if file else None
    roles = described.roles if described else ()
    known = {rule.name for role in roles for rule in role.operator_containers if not rule.same_as}
    if not known:
        entry["defaults"].invalid(f"cannot be changed for {name}. Describe it with roles.")
    for container, field in entry["defaults"].entries() if known else ():
        if container not in known:
            field.invalid(f"is not a container of {name}.{did_you_mean(container, known)}")


def _check_ignored(entries: Iterable[Field]) -> None:
    for entry in entries:
        code = entry if isinstance(entry.value, str) else entry["code"]
        if code.value not in all_codes():
            code.invalid(f"is not the code of a finding.{did_you_mean(code.value, all_codes())}")


def _clash(new: ComputeClass, others: Iterable[ComputeClass]) -> str | None:
    scope = f"namespace {new.namespace}" if new.namespace else "the cluster"
    for other in others:
        if other.namespace == new.namespace and other.name == new.name:
            return f"repeats the class {new.name} for {scope}. Rename or remove one."
        if other.namespace == new.namespace and other.default and new.default:
            return f"is a second default for {scope}, beside {other.name}. Keep one."
    return None


def acorn_classes(
    manifests: Iterable[Manifest], own: Sequence[ComputeClass], findings: list[Finding]
) -> list[ComputeClass]:
    """Return the classes among the manifests, unless the policy has one of the same name."""
    names = {compute_class.name for compute_class in own}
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
        if found and (clash := _clash(found, [*own, *classes])):
            root["default"].report(Sizing.INVALID_CLASS, f"it {clash}")
        elif found and not root.reporter.errors:
            classes.append(found)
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
