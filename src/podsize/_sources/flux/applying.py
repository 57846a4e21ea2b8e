"""What a Kustomization does not apply: whole objects, or their replica counts."""

import re
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.selectors import matches, parse_selector
from podsize._sources.flux.specs import KustomizationSpec, spec_of

_PREFIX = "kustomize.toolkit.fluxcd.io/"
_COVER_REPLICAS = ("", "/spec", "/spec/replicas")


def is_marked(data: Json, name: str, value: str) -> bool:
    """Flux takes a label as well as an annotation, with the value in any letter case."""
    marks = (dig(data, ("metadata", field, _PREFIX + name)) for field in ("labels", "annotations"))
    return any(str(mark).lower() == value for mark in marks)


def is_skipped(data: Json) -> bool:
    return is_marked(data, "reconcile", "disabled") or is_marked(data, "ssa", "ignore")


def is_only_created(data: Json) -> bool:
    return is_marked(data, "ssa", "ifnotpresent")


def keeps_replicas(deployer: Manifest, workload: Manifest) -> bool:
    if deployer.key.kind != "Kustomization":
        return False
    with suppress(PodsizeError, re.error):
        return is_only_created(workload.data) or any(
            any(path in _COVER_REPLICAS for path in rule.paths) and _selects(rule.target, workload)
            for rule in spec_of(deployer, KustomizationSpec).ignore
        )
    return False


def _selects(target: dict[str, str], workload: Manifest) -> bool:
    version = workload.api_version.rpartition("/")[2]
    for field, own in (workload.key._asdict() | {"version": version}).items():
        if not re.fullmatch(target.get(field) or ".*", own):
            return False
    metadata = workload.root()["metadata"]
    return all(
        matches(parse_selector(target[selector]), metadata[field].texts())
        for selector, field in (("labelSelector", "labels"), ("annotationSelector", "annotations"))
        if target.get(selector)
    )
