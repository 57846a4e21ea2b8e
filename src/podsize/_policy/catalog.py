"""Which classes a namespace sees."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from podsize._model.policy.spec import ComputeClass, PolicySpec


class Catalog(Struct, frozen=True):
    """The policy as it applies in one namespace."""

    policy: PolicySpec
    has_policy: bool
    classes: Mapping[str, ComputeClass]
    default: ComputeClass | None


def catalog_for(
    namespace: str, policy: PolicySpec | None, classes: Iterable[ComputeClass]
) -> Catalog:
    visible = sorted(
        (c for c in classes if c.namespace in ("", namespace)), key=lambda c: c.namespace
    )
    by_name = {compute_class.name: compute_class for compute_class in visible}
    # The namespace's own default comes last. A shadowed cluster default yields to its shadow.
    defaults = [by_name[c.name] for c in visible if c.default]
    has_policy = policy is not None and policy.decides
    return Catalog(policy or PolicySpec(), has_policy, by_name, defaults[-1] if defaults else None)


class Catalogs(dict[str, Catalog]):
    """This makes each namespace's catalog on first use."""

    def __init__(self, policy: PolicySpec | None, classes: Iterable[ComputeClass]) -> None:
        self._policy = policy
        self._by_namespace: dict[str, list[ComputeClass]] = {"": []}
        for each in classes:
            self._by_namespace.setdefault(each.namespace, []).append(each)

    def __missing__(self, namespace: str) -> Catalog:
        if namespace in self._by_namespace:
            classes = (each for scope in {"", namespace} for each in self._by_namespace[scope])
            self[namespace] = catalog_for(namespace, self._policy, classes)
        else:
            self[namespace] = self[""]
        return self[namespace]
