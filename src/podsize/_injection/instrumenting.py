"""Which languages OpenTelemetry instruments in a pod, and in which of its containers."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from podsize._injection.selection import ShownPod
from podsize._injection.sources import reference_of
from podsize._model.errors import shown
from podsize._model.objects.pod import Container
from podsize._model.policy.injectors import Injector

_NAMES = re.compile("[a-zA-Z0-9,-]+")


class Instrumented(NamedTuple):
    targets: Mapping[str, Container]
    """For each switch that takes effect, this is the first container that it instruments."""
    complaints: Mapping[str, str]
    """For an annotation, this says why the injector leaves something out."""


def instrumented(injector: Injector, candidate: ShownPod) -> Instrumented:
    containers = candidate.pod.containers
    # The injector leaves a pod alone that has one of its containers already.
    sourced = ((each.name, each.sized_by) for each in injector.containers if each.sized_by)
    made = {name for name, source in sourced if source.annotation in injector.languages}
    if any(each.name in made and not each.is_injected for each in containers):
        return Instrumented({}, {})
    named: dict[str, list[str]] = {}
    for switch, own in injector.languages.items():
        if reference_of(switch, candidate):
            named[switch] = []
            for key in (injector.languages_in, own):
                text = reference_of(key, candidate)
                if text and not _NAMES.fullmatch(text):
                    fix = "Separate the names with commas alone."
                    return _nothing(injector, key, f"{key} is {shown(text)}", fix)
                names = named[switch] = [*named[switch], *(text.split(",") if text else ())]
                if twice := [name for name in names if name and names.count(name) > 1]:
                    return _nothing(injector, key, f"{key} names {twice[0]} again", "Name it once.")
    if len(named) > 1 and (bare := [switch for switch in named if not named[switch]]):
        fix = f"Add {' and '.join(injector.languages[switch] for switch in bare)}."
        return _nothing(injector, bare[0], "with several languages each needs its containers", fix)
    targets, complaints = {}, {}
    for switch, names in named.items():
        if target := _first_target(containers, names):
            targets[switch] = target
        elif names:
            complaints[switch] = (
                f"{switch} is for {', '.join(names)}, which the pod lacks, so {injector.name} "
                "leaves that language out. Name one of its containers."
            )
    return Instrumented(targets, complaints)


def _nothing(injector: Injector, key: str, cause: str, fix: str) -> Instrumented:
    return Instrumented({}, {key: f"{cause}, so {injector.name} instruments nothing. {fix}"})


def _first_target(containers: Sequence[Container], names: Sequence[str]) -> Container | None:
    return next((c for c in containers if (c.name in names if names else c.role == "app")), None)
