"""A policy from a document, with the checks that span its sections."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from podsize._kinds.registry import KINDS
from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import all_codes
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.objects.metrics import read_behavior, read_metrics
from podsize._model.policy.spec import (
    DECIDING_KEYS,
    ComputeClass,
    DescriptivePolicy,
    PolicyFile,
    PolicySpec,
)
from podsize._policy.loading.parsing import parse_section
from podsize._policy.loading.placement_checks import check_placement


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
    earlier = ClassScopes()
    for compute_class, field in zip(spec.classes, fields, strict=True):
        check_placement(field)
        if clash := earlier.clash(compute_class):
            field.invalid(clash)
        earlier.add(compute_class)
        if complaint := spec.memory.objection(compute_class.memory.default or 0):
            field["memory"]["default"].invalid(f"is {complaint} in spec.memory.")


def _check_names(entries: Sequence[Field], noun: str) -> None:
    earlier = set()
    for name in (entry["name"] for entry in entries):
        if name.text() in earlier:
            name.invalid(f"is the same name as an earlier {noun}'s. Rename one.")
        earlier.add(name.text())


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
    codes = all_codes()
    for entry in entries:
        code = entry if isinstance(entry.value, str) else entry["code"]
        if code.value not in codes:
            code.invalid(f"is not the code of a finding.{did_you_mean(code.value, codes)}")


class ClassScopes:
    """The classes so far. A namespace, or the cluster, has each name once and one default."""

    def __init__(self, classes: Iterable[ComputeClass] = ()) -> None:
        self._names: set[tuple[str, str]] = set()
        self._defaults: dict[str, str] = {}
        for each in classes:
            self.add(each)

    def add(self, new: ComputeClass) -> None:
        self._names.add((new.namespace, new.name))
        if new.default:
            self._defaults.setdefault(new.namespace, new.name)

    def clash(self, new: ComputeClass) -> str | None:
        scope = f"namespace {new.namespace}" if new.namespace else "the cluster"
        if (new.namespace, new.name) in self._names:
            return f"repeats the class {new.name} for {scope}. Rename or remove one."
        if new.default and (other := self._defaults.get(new.namespace)):
            return f"is a second default for {scope}, beside {other}. Keep one."
        return None
