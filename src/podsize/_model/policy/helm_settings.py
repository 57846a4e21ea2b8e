"""The policy's word on where a chart's values are, for charts that probing cannot read."""

from podsize._model.errors import InvalidValueError, shown
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.sections import NonEmptyText, Section
from podsize._model.policy.targets import is_target


class HelmSettings(Section, frozen=True):
    resources: dict[str, NonEmptyText] = {}
    """This maps a WORKLOAD[/PODSET][/CONTAINER] glob to the values path of its `resources`."""

    def __post_init__(self) -> None:
        for target, path in self.resources.items():
            if not is_target(target.split("/")):
                raise InvalidValueError(f"{shown(target)} is not WORKLOAD[/PODSET][/CONTAINER].")
            parse_path(path)
