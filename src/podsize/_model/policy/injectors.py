"""What a sidecar injector adds, and to which pods.

docs/reference/custom-injectors.md explains each key.
"""

from typing import Annotated, Literal

from msgspec import Meta

from podsize._model.errors import InvalidValueError
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.sections import NonEmptyText, Section, Size
from podsize._model.values.versions import KubeVersion

OBSERVED = "observed"
"""This stands for the injector of a container that is only known from running pods."""

Globs = str | tuple[str, ...]
GlobsByKey = dict[str, Globs]
"""Each key must be present, with a value that one of its globs matches."""


class Match(Section, frozen=True):
    """A pod matches if it meets every condition that is given."""

    namespaces: tuple[str, ...] = ()
    namespace_labels: GlobsByKey = {}
    namespace_annotations: GlobsByKey = {}
    pod_labels: GlobsByKey = {}
    pod_annotations: GlobsByKey = {}


class Condition(Match, frozen=True):
    containers: tuple[str, ...] = ()
    """The pod has a container with one of these names."""
    host_network: bool = False
    has_node: bool = False
    unless: tuple[Match, ...] = ()


class InjectedSizes(Section, frozen=True):
    requests: dict[str, Size] = {}
    limits: dict[str, Size] = {}


class SizeKeys(Section, frozen=True):
    """This names, for each resource, the annotation that sets it."""

    requests: dict[str, NonEmptyText] = {}
    limits: dict[str, NonEmptyText] = {}


class NativeValues(Section, frozen=True):
    """What the native annotations may say. `regular` is tried first, and the rest is ignored."""

    native: Globs = ("true", "True", "TRUE", "t", "T", "1")
    regular: Globs = ("false", "False", "FALSE", "f", "F", "0")


class ObjectSource(Section, frozen=True):
    """An object that sizes a container. An annotation holds `true`, NAME or NAMESPACE/NAME."""

    annotation: NonEmptyText
    group: NonEmptyText
    kind: NonEmptyText
    resources: NonEmptyText
    where: dict[str, str] = {}
    init_containers: str = ""
    """A list of further containers that come before it."""

    def __post_init__(self) -> None:
        for path in filter(None, (self.resources, self.init_containers, *self.where)):
            parse_path(path)


class InjectedContainer(Section, frozen=True):
    name: NonEmptyText
    other_names: tuple[str, ...] = ()
    """What some installations call it."""
    type: Literal["sidecar", "init", "app"] = "sidecar"
    """An `app` container is never native."""
    position: Literal["last", "first"] = "last"
    native_position: Literal["last", "first"] | None = None
    """This replaces `position` where the injector's sidecars are native."""
    first_if: GlobsByKey = {}
    omitted_if: GlobsByKey = {}
    only_if: GlobsByKey = {}
    """This is matched against the pod's annotations, as `first_if` and `omitted_if` are."""
    template: str = ""
    """The template that adds it, if that is not the injector's `default_template`."""
    resources: InjectedSizes | None = None
    """The container's own sizes, which no annotation changes. The default is the injector's."""
    sized_by: ObjectSource | None = None


class Injector(Section, frozen=True):
    """An entry with the name of one of podsize's own replaces only the keys that it gives."""

    name: NonEmptyText
    enabled: bool = True
    when: tuple[Condition, ...] = ()
    never: tuple[Condition, ...] = ()
    revision_label: str = ""
    revisions: tuple[str, ...] = ()
    """The installed revisions. Only these values of `revision_label` count in `when`."""
    switches: GlobsByKey = {}
    """The values that the injector can read in each of these annotations."""
    unreadable_switch: Literal["ignore", "refuse"] | None = None
    refused_in: tuple[str, ...] = ()
    built_in_controllers_only: bool | None = None
    containers: Annotated[tuple[InjectedContainer, ...], Meta(min_length=1)] = ()
    repeat_for: str = ""
    """An annotation that lists names. With several, each gets its own containers."""
    template_annotation: str = ""
    """An annotation that lists the templates to apply instead of `default_template`."""
    default_template: str = ""
    empty_templates: tuple[str, ...] = ()
    """The installation's templates that add no container and change no size."""
    languages: dict[str, NonEmptyText] = {}
    """For the switch of each language, the annotation that lists the containers to instrument."""
    languages_in: str = ""
    """An annotation that lists containers for all of the `languages`."""
    merges: bool | None = None
    """Whether a container of the pod's own with a sidecar's name is merged over that one."""
    replaces: bool | None = None
    """Whether such a container only gives its image, and loses its sizes and its place."""
    native: bool | None = None
    native_since: str = ""
    """The version of Kubernetes from which sidecars are native, unless `native` says."""
    native_annotations: tuple[str, ...] = ()
    native_values: NativeValues | None = None
    resources: InjectedSizes | None = None
    size_annotations: SizeKeys | None = None
    size_rule: Literal["each", "all", "pair"] | None = None
    """What one annotation replaces: its own default, all of them, or its resource's two."""
    namespace_sizes: bool | None = None
    """Whether the Namespace's annotations stand in for those that the pod lacks."""
    unset: str | None = None
    """The annotation's value that removes a default."""
    unreadable_size: Literal["ignore", "refuse", "drop-all"] | None = None

    def __post_init__(self) -> None:
        if self.name == OBSERVED:
            raise InvalidValueError(f"the name {OBSERVED} is reserved. Choose another.")
        if self.native_since:
            KubeVersion.parse(self.native_since)
