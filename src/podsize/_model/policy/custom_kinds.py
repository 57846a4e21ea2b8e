"""The policy's description of a user's own workload kinds, by field paths."""

import re
from typing import Annotated

from msgspec import Meta

from podsize._model.errors import InvalidValueError, shown
from podsize._model.policy.sections import Name, Section

Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]

_STEP = r"[^.\[\]]+(?:\[[0-9]{1,6}\])*"


def parse_path(text: str) -> tuple[str | int, ...]:
    """Split `spec.groups[0].template`. A lone dot is the place itself."""
    if text == ".":
        return ()
    if not re.fullmatch(rf"\.?{_STEP}(?:\.{_STEP})*", text):
        raise InvalidValueError(f"{shown(text)} is not a field path like spec.workers[0].template.")
    return tuple(key or int(index) for key, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", text))


class CustomRole(Section, frozen=True):
    name: str = ""
    each: str = ""
    """A list or mapping with one role in each entry. The other paths then start at the entry."""
    name_from: str = ""
    template: str = ""
    pod_spec: str = ""
    containers: str = ""
    resources: str = ""
    container: Name = "main"
    replicas: Count | str = 1
    min_replicas: str = ""
    max_replicas: str = ""
    default_replicas: Count = 1
    leader: bool = False
    optional: bool = False

    def __post_init__(self) -> None:
        shapes = (self.template, self.pod_spec, self.containers, self.resources)
        if sum(map(bool, shapes)) != 1:
            raise InvalidValueError("give exactly one of template, podSpec, containers, resources.")
        counts = (self.replicas, self.min_replicas, self.max_replicas)
        for path in (self.each, self.name_from, *shapes, *counts):
            if path and isinstance(path, str):
                parse_path(path)


class CustomKind(Section, frozen=True):
    group: Name
    kind: Name
    roles: Annotated[tuple[CustomRole, ...], Meta(min_length=1)]
    scalable: bool = False
    """Whether an HPA can drive the first role's `replicas`."""
    suspend: str = ""
    min_member: str = ""
    count_unknown: bool = False
    """Whether it may have more pods than its roles say."""

    def __post_init__(self) -> None:
        for path in filter(None, (self.suspend, self.min_member)):
            parse_path(path)
        if self.scalable and self.roles[0].each:
            raise InvalidValueError("the first role of a scalable kind cannot use each.")
