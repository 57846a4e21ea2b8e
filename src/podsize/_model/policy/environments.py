"""The policy's word on what is deployed together, and where."""

from typing import Any

from podsize._model.errors import InvalidValueError, shown
from podsize._model.policy.sections import NonEmptyText, Section
from podsize._model.values.versions import KubeVersion


def checked_kube_version(text: str) -> str:
    KubeVersion.parse(text)
    return text


class NamedEnvironment(Section, frozen=True):
    """Its keys mean what the flags of the same names do. Paths start at the policy's folder."""

    name: NonEmptyText
    paths: tuple[NonEmptyText, ...] = ()
    command: tuple[NonEmptyText, ...] = ()
    """A program that prints manifests, and its arguments. It needs `--allow-commands`."""
    values: NonEmptyText | tuple[NonEmptyText, ...] = ()
    set: tuple[NonEmptyText, ...] | dict[str, Any] = ()
    release: NonEmptyText | None = None
    namespace: NonEmptyText | None = None
    kube_version: NonEmptyText | None = None
    api_versions: tuple[NonEmptyText, ...] = ()
    variables: dict[str, str] = {}
    """Values for those of Flux's variables that the repository does not hold."""
    existing: NonEmptyText | tuple[NonEmptyText, ...] = ()
    context: NonEmptyText | None = None
    """The kubeconfig context that `--cluster` reads for it."""

    def __post_init__(self) -> None:
        if not (self.paths or self.command):
            raise InvalidValueError(f"the environment {self.name} needs paths or a command.")
        if self.kube_version:
            checked_kube_version(self.kube_version)
        for key, value in self.set.items() if isinstance(self.set, dict) else ():
            if isinstance(value, dict | list):
                raise InvalidValueError(f"set.{key} is {shown(value)}. Put it in a values file.")
