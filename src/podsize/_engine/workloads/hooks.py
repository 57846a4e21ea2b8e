"""When a Helm or Argo CD hook runs in a deploy, if at all."""

import re
from typing import NamedTuple, get_args

from podsize._model.errors import did_you_mean, shown
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import ARGO_HOOK, HELM_HOOK, Manifest
from podsize._model.objects.workload import Workload
from podsize._model.values.phases import ARGO_EVENTS, HELM_EVENTS, NO_PHASES, Event, Phase, Stage

_ANNOTATIONS, _HELM = HELM_HOOK[:-1], HELM_HOOK[-1]
_ARGO = ARGO_HOOK[-1]
_HELM_WEIGHT, _ARGO_WAVE = "helm.sh/hook-weight", "argocd.argoproj.io/sync-wave"

_STAGES = get_args(Stage)
_WAITED_FOR = (("batch", "Job"), ("", "Pod"))


def hook_phases(workload: Workload, root: Field) -> frozenset[Phase] | None:
    """Return a hook's phases, or None if no deploy runs it. A lasting workload has no phases."""
    written = dig(root.value, _ANNOTATIONS)
    if not isinstance(written, dict) or not (_ARGO in written or _HELM in written):
        return NO_PHASES
    annotations, is_argo = root.at(_ANNOTATIONS), _ARGO in written
    field = annotations[_ARGO if is_argo else _HELM]
    if not isinstance(field.value, str) or not field.value.strip():
        return NO_PHASES
    events = _events(field, is_argo=is_argo)
    if not any(events):
        text = "this hook is no part of a deploy, so it counts no pods."
        root.reporter.report(Reading.COUNT_ASSUMED, field.path, text, cause="hook")
        return None
    # Only a hook that ends makes room for the next.
    if workload.key[:2] not in _WAITED_FOR:
        return NO_PHASES
    wave = annotations[_ARGO_WAVE]
    weight = _weight(wave if wave and is_argo else annotations[_HELM_WEIGHT])
    return frozenset(
        Phase(is_upgrade, stage, weight)
        for stage, deploys in filter(None, events)
        for is_upgrade in deploys
    )


class DeployStep(NamedTuple):
    """When a deploy applies an object. It waits for one step before it takes the next."""

    stage: int
    weight: int
    name: str = ""
    """Helm takes the hooks of one weight by name, one at a time."""


def has_argo_marks(manifest: Manifest) -> bool:
    written = dig(manifest.data, _ANNOTATIONS)
    return isinstance(written, dict) and bool(written.get(_ARGO) or written.get(_ARGO_WAVE))


def deploy_step(manifest: Manifest, *, is_argo: bool, is_upgrade: bool) -> DeployStep | None:
    """Return the first step that applies any kind of object, or None if no step does."""
    annotations = Field.quiet(manifest.data).at(_ANNOTATIONS)
    has_own = is_argo and bool(annotations[_ARGO].text().strip())
    field, wave = annotations[_ARGO if has_own else _HELM], annotations[_ARGO_WAVE]
    if not field.text().strip():
        return DeployStep(_STAGES.index("during"), _weight(wave) if is_argo else 0)
    events = filter(None, _events(field, is_argo=has_own))
    # Argo CD cannot tell an install from an upgrade, so it runs the hooks of both.
    stages = [_STAGES.index(stage) for stage, deploys in events if is_argo or is_upgrade in deploys]
    weight = _weight(wave if wave and is_argo else annotations[_HELM_WEIGHT])
    return DeployStep(min(stages), weight, "" if is_argo else manifest.key.name) if stages else None


def _events(field: Field, *, is_argo: bool) -> list[Event]:
    known, tool = (ARGO_EVENTS, "Argo CD") if is_argo else (HELM_EVENTS, "Helm")
    words = [word.strip() for word in (field.value if is_argo else field.value.lower()).split(",")]
    for word in (word for word in words if word not in known):
        outcome = "never runs it for that" if is_argo else "skips the whole object"
        text = f"{shown(word)} is not a hook, so {tool} {outcome}.{did_you_mean(word, known)}"
        field.report(Reading.OPERATOR_IGNORES, text)
        if not is_argo:
            return []
    return [known.get(word) for word in words]


def _weight(field: Field) -> int:
    if not isinstance(field.value, str):
        return 0
    if re.fullmatch("[+-]?[0-9]{1,18}", field.value):
        return int(field.value)
    text = f"{field.path[-1]} is {shown(field.value)}, which is no whole number and counts as 0."
    field.report(Reading.OPERATOR_IGNORES, text)
    return 0
